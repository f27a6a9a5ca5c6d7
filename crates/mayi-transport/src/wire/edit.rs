use mayi_core::json::Object;

/// Edits that translating between eras needs.
pub trait Edit {
    /// Takes these keys out of `_meta`, and `_meta` too if nothing is left of it.
    fn remove_meta(&mut self, keys: &[&str]);

    /// Changes each object in the array under `key`, if there is such an array.
    fn edit_each(&mut self, key: &str, change: impl FnMut(&mut Object<'_>));
}

impl Edit for Object<'_> {
    fn remove_meta(&mut self, keys: &[&str]) {
        self.edit("_meta", |meta| keys.iter().for_each(|key| meta.remove(key)));
        if self.get("_meta") == Some("{}") {
            self.remove("_meta");
        }
    }

    fn edit_each(&mut self, key: &str, change: impl FnMut(&mut Object<'_>)) {
        let Some(mut items) = self.read::<Vec<Object<'_>>>(key) else { return };
        items.iter_mut().for_each(change);
        let items: Vec<_> = items.iter().map(Object::to_string).collect();
        self.set(key, format_args!("[{}]", items.join(",")));
    }
}
