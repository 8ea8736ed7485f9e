//! The host's side of `wit/`, generated. Exports are looked up by name instead, since each is optional.

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "bindings",
    inline: "
        package pi:host;
        world bindings {
            include pi:extension/host@1.0.0;
            export pi:extension/guards@1.0.0;
        }
    ",
    // Any import may have to ask the user for a permission, or make a flooding sender wait.
    imports: { default: async },
    with: {
        "pi:extension/agents.agent": crate::imports::Agent,
        "pi:extension/agents.reply": crate::imports::Reply,
        "pi:extension/files.lock": crate::imports::Lock,
        "pi:extension/http.response": crate::imports::Response,
        "pi:extension/oauth.callback": crate::imports::Callback,
        "pi:extension/process.child": crate::imports::Child,
        "pi:extension/views.view": crate::imports::View,
    },
});

pub(crate) use self::{exports::pi::extension::guards, pi::extension::*};
