//! Several servers behind `mayi serve`.

use crate::support::*;

/// None of mayi's own tools is listed.
fn config(servers: Value) -> Value {
    json!({"settings": {"tools": []}, "servers": servers})
}

#[tokio::test(start_paused = true)]
async fn a_host_approves_a_call_and_answers_its_servers_question_for_servers_of_both_eras() {
    for era in ERAS {
        let world = World::new();
        let [a, b] = ERAS.map(|era| world.scripted(only(era)));
        let answer = accept(json!({"name": "x"}));
        let person = Person::answers([approve(), answer.clone(), approve(), answer.clone()]);
        let servers = json!({"a": a.entry(), "b": b.entry()});
        let host = world.connect(&Setup::new(era).config(config(servers)).person(person).human()).await;
        let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        let question = json!({"message": "Name?", "requestedSchema": schema});
        for (tool, server) in [("a__write", &a), ("b__write", &b)] {
            assert_ran(&host.call(tool, asks(era, std::slice::from_ref(&question))).await);
            assert_eq!(json!(server.answers()), json!([answer]));
        }
        assert_eq!(a.answers().len(), 1);
        assert_matches(&host.dialogs()[2].message(), r"^b: run write\?");
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_sees_the_prompts_of_a_server_that_is_added_to_an_empty_config() {
    for era in ERAS {
        let world = World::new();
        let host = world.start(&Setup::new(era).config(config(json!({})))).unwrap();
        assert!(host.open().await["result"]["capabilities"]["prompts"].is_object());

        let mut list = json!({"prompts": [{"name": "greet"}]});
        if era == Era::Modern {
            list = merged(list, json!({"ttlMs": 0, "cacheScope": "private"}));
        }
        let prompts = json!({"offers": {"prompts": {}}, "scripts": {"prompts/list": {"result": list}}});
        let server = world.scripted(merged(only(era), prompts));
        host.process.save_config(&config(json!({"a": server.entry()}))).unwrap();
        settle().await;
        assert_eq!(host.perform("prompts/list", json!({})).await["prompts"][0]["name"], "a__greet");
    }
}

#[tokio::test(start_paused = true)]
async fn servers_are_listed_in_the_order_of_the_file_even_if_they_share_a_line() {
    let world = World::new();
    let [b, c, a] = [(); 3].map(|()| world.scripted(json!({"tools": [{"name": "t"}]})).entry());
    let host = world.connect(&Setup::legacy().config(config(json!({"b": b, "c": c, "a": a})))).await;
    let list = host.perform("tools/list", json!({})).await;
    assert_eq!(each(items(&list["tools"]), "name"), json!(["b__t", "c__t", "a__t"]));
}
