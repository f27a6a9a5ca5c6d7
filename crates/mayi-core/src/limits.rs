/// Bounds on what a peer can make mayi hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Size of one message.
    pub message_bytes: usize,
    /// Nesting of one message.
    pub depth: usize,
    /// Fields in a form.
    pub fields: usize,
    /// Options in one field.
    pub options: usize,
    /// Size of a question's text.
    pub text_bytes: usize,
    /// Size of sealed state.
    pub state_bytes: usize,
    /// How long sealed state is valid.
    pub state_seconds: usize,
    /// Rounds of one call.
    pub rounds: usize,
    /// Open questions of one caller.
    pub open_questions: usize,
    /// Size of the requests that the gateway works on for one connection at a time.
    pub in_flight_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_bytes: 32 << 20,
            depth: 128,
            fields: 200,
            options: 5_000,
            text_bytes: 256 << 10,
            state_bytes: 256 << 10,
            state_seconds: 3_600,
            rounds: 32,
            open_questions: 1_000,
            in_flight_bytes: 128 << 20,
        }
    }
}

/// A name that [`Limits::set`] does not know.
#[derive(Debug, thiserror::Error)]
#[error("there is no limit named `{name}`; the limits are {known}")]
pub struct UnknownLimit {
    name: String,
    known: String,
}

impl Limits {
    /// Sets a limit by the name that refusals give it, such as `message-bytes`.
    pub fn set(&mut self, name: &str, value: usize) -> Result<(), UnknownLimit> {
        let mut named = [
            ("message-bytes", &mut self.message_bytes),
            ("depth", &mut self.depth),
            ("fields", &mut self.fields),
            ("options", &mut self.options),
            ("text-bytes", &mut self.text_bytes),
            ("state-bytes", &mut self.state_bytes),
            ("state-seconds", &mut self.state_seconds),
            ("rounds", &mut self.rounds),
            ("open-questions", &mut self.open_questions),
            ("in-flight-bytes", &mut self.in_flight_bytes),
        ];
        let wanted = name.replace('_', "-");
        let Some((_, limit)) = named.iter_mut().find(|(known, _)| *known == wanted) else {
            return Err(UnknownLimit { name: name.into(), known: named.map(|(known, _)| known).join(", ") });
        };
        **limit = value;
        Ok(())
    }
}
