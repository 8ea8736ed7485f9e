//! Messages, events, commands, and tool and model types.
