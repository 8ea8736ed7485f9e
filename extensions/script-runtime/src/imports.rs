//! The contract's imports, as the glue calls them. `glue/host.ts` has their types on that side.

use serde_bytes::ByteBuf;

use crate::bindings::pi::extension::{
    agents, bus, calls, clock, environment, files, http, models, modules, process, registry, session,
    steering, ui, views,
};
use crate::natives::{Kept, Natives, keep, release};

pub fn declare(host: &mut Natives) {
    basics(host);
    conversation(host);
    model_work(host);
    file_system(host);
    network(host);
    programs(host);
    screen(host);
}

fn basics(host: &mut Natives) {
    host.now("resources.release", |(handle,)| release(handle));
    host.later("calls.cancelled", |(call,)| calls::cancelled(call));
    host.now("calls.update", |(call, output)| calls::update(call, &output));
    host.now("calls.emit", |(call, event): (_, String)| calls::emit(call, &event));

    host.now("registry.register", |(offer,)| registry::register(&offer));
    host.now("registry.withdraw", |(offer,)| registry::withdraw(&offer));
    host.now("registry.setVirtualModel", |(provider, id, definition): (String, String, Option<String>)| {
        registry::set_virtual_model(&provider, &id, definition.as_deref())
    });
    host.now("registry.setMcpServer", |(name, config): (String, Option<String>)| {
        registry::set_mcp_server(&name, config.as_deref())
    });
    host.now("registry.mcpServers", |()| registry::mcp_servers());
    host.now("registry.allTools", |()| registry::all_tools());
    host.now("registry.activeTools", |()| registry::active_tools());
    host.now("registry.setActiveTools", |(names,): (Vec<_>,)| registry::set_active_tools(&names));
    host.now("registry.allCommands", |()| registry::all_commands());
    host.now("registry.skills", |()| registry::skills());

    host.now("environment.info", |()| environment::info());
    host.now("environment.variable", |(name,): (String,)| environment::variable(&name));
    host.now("environment.variables", |()| environment::variables());
    host.now("environment.flag", |(name,): (String,)| environment::flag(&name));
    host.now("environment.settings", |()| environment::settings());
    host.now("environment.isGranted", |(name,): (String,)| environment::is_granted(&name));
    host.now("environment.request", |(name,): (String,)| environment::request(&name));
    host.now("environment.log", |(level, text): (_, String)| environment::log(level, &text));

    host.later("clock.sleep", |(milliseconds,)| clock::sleep(milliseconds));
    host.now("bus.emit", |(channel, payload): (String, String)| bus::emit(&channel, &payload));

    host.now("modules.resolve", |(name, from, style): (String, String, _)| {
        modules::resolve(&name, &from, style)
    });
    host.now("modules.load", |(path,): (String,)| modules::load(&path));
    host.now("modules.locate", |(trace,): (String,)| modules::locate(&trace));
    host.now("modules.helper", |(name, arguments): (String, String)| modules::helper(&name, &arguments));
}

fn conversation(host: &mut Natives) {
    host.now("session.state", |()| session::state());
    host.now("session.contextUsage", |()| session::context_usage());
    host.now("session.entries", |(selection,)| session::entries(&selection));
    host.now("session.messages", |()| session::messages());
    host.now("session.preview", |(entries,): (String,)| session::preview(&entries));
    host.now("session.systemPrompt", |()| session::system_prompt());
    host.now("session.appendEntry", |(kind, data): (String, Option<String>)| {
        session::append_entry(&kind, data.as_deref())
    });
    host.now("session.appendUsage", |(usage,): (String,)| session::append_usage(&usage));
    host.now("session.setName", |(name,): (String,)| session::set_name(&name));
    host.now("session.setLabel", |(id, label): (String, Option<String>)| {
        session::set_label(&id, label.as_deref())
    });
    host.later("session.waitForIdle", |()| session::wait_for_idle());

    host.now("steering.sendMessage", |(message, options): (String, String)| {
        steering::send_message(&message, &options)
    });
    host.now("steering.sendUserMessage", |(content, options): (String, String)| {
        steering::send_user_message(&content, &options)
    });
    host.now("steering.abort", |()| steering::abort());
    host.now("steering.shutDown", |()| steering::shut_down());
    host.now("steering.reload", |()| steering::reload());
    host.later("steering.compact", |(instructions,)| steering::compact(instructions));
    host.later("steering.newSession", |(parent,)| steering::new_session(parent));
    host.later("steering.switchSession", |(path,)| steering::switch_session(path));
    host.later("steering.fork", |(id, options)| steering::fork(id, options));
    host.later("steering.navigateTree", |(id, options)| steering::navigate_tree(id, options));
}

fn model_work(host: &mut Natives) {
    type Reply = Kept<agents::Reply>;
    type Agent = Kept<agents::Agent>;

    host.now("models.catalogue", |(filter,)| models::catalogue(filter));
    host.now("models.ofType", |(kind, filter): (String, _)| models::of_type(&kind, filter));
    host.now("models.find", |(provider, id): (String, String)| models::find(&provider, &id));
    host.now("models.current", |()| models::current());
    host.later("models.select", |(provider, id)| models::select(provider, id));
    host.now("models.thinkingLevel", |()| models::thinking_level());
    host.now("models.setThinkingLevel", |(level,): (String,)| models::set_thinking_level(&level));
    host.now("models.logins", |()| models::logins());

    host.now("agents.generate", |(call, request): (_, String)| agents::generate(call, &request).map(keep));
    host.later("reply.next", async |(reply,): (Reply,)| reply.0.next().await);
    host.later("agents.runModel", |(call, request)| agents::run_model(call, request));
    host.later("agents.callTool", |(call, name, arguments)| agents::call_tool(call, name, arguments));
    host.later("agents.callBuiltIn", |(call, name, arguments, cwd)| {
        agents::call_built_in(call, name, arguments, cwd)
    });
    host.later("agents.spawn", async |(call, options)| agents::spawn(call, options).await.map(keep));
    host.now("agent.state", |(agent,): (Agent,)| agent.0.state());
    host.later("agent.prompt", async |(agent, text): (Agent, _)| agent.0.prompt(text).await);
    host.now("agent.send", |(agent, text, delivery): (Agent, String, _)| agent.0.send(&text, delivery));
    host.now("agent.abort", |(agent,): (Agent,)| agent.0.abort());
    host.later("agent.nextEvent", async |(agent,): (Agent,)| agent.0.next_event().await);
    host.now("agent.messages", |(agent,): (Agent,)| agent.0.messages());
}

fn file_system(host: &mut Natives) {
    host.now("files.read", |(path, offset, length): (String, _, _)| {
        files::read(&path, offset, length).map(ByteBuf::from)
    });
    host.now("files.write", |(path, data, mode): (String, ByteBuf, _)| files::write(&path, &data, mode));
    host.now("files.stat", |(path, follow): (String, _)| files::stat(&path, follow));
    host.now("files.readFolder", |(path,): (String,)| files::read_folder(&path));
    host.now("files.createFolder", |(path, parents): (String, _)| files::create_folder(&path, parents));
    host.now("files.remove", |(path, recursive): (String, _)| files::remove(&path, recursive));
    host.now("files.rename", |(source, target): (String, String)| files::rename(&source, &target));
    host.now("files.setMode", |(path, mode): (String, _)| files::set_mode(&path, mode));
    host.now("files.setModified", |(path, time): (String, i64)| files::set_modified(&path, time as f64));
    host.now("files.realPath", |(path,): (String,)| files::real_path(&path));
    host.now("files.readLink", |(path,): (String,)| files::read_link(&path));
}

fn network(host: &mut Natives) {
    type Response = Kept<http::Response>;

    host.later("http.send", async |(request, body): (http::Request, Option<ByteBuf>)| {
        let response = http::send(http::Request { body: body.map(ByteBuf::into_vec), ..request }).await;
        response.map(|response| (response.status(), response.url(), response.headers(), keep(response)))
    });
    host.later("http.lookup", |(hostname,)| http::lookup(hostname));
    host.later("response.read", async |(response,): (Response,)| {
        response.0.read().await.map(|piece| piece.map(ByteBuf::from))
    });
}

fn programs(host: &mut Natives) {
    type Child = Kept<process::Child>;

    host.now("process.spawn", |(command,)| process::spawn(&command).map(|child| (child.pid(), keep(child))));
    host.now("process.runBlocking", |(command, input): (_, ByteBuf)| {
        let outcome = process::run_blocking(&command, &input);
        outcome.map(|outcome| (outcome.exit, ByteBuf::from(outcome.stdout), ByteBuf::from(outcome.stderr)))
    });
    host.later("child.write", async |(child, data): (Child, ByteBuf)| child.0.write(data.into_vec()).await);
    host.now("child.closeInput", |(child,): (Child,)| child.0.close_input());
    host.later("child.read", async |(child,): (Child,)| {
        child.0.read().await.map(|output| match output {
            process::Output::Stdout(data) => ("stdout", ByteBuf::from(data)),
            process::Output::Stderr(data) => ("stderr", ByteBuf::from(data)),
        })
    });
    host.later("child.wait", async |(child,): (Child,)| child.0.wait().await);
    host.now("child.kill", |(child, grace): (Child, _)| child.0.kill(grace));
}

fn screen(host: &mut Natives) {
    type Lines = Option<Vec<String>>;
    type View = Kept<views::View>;

    host.now("ui.notify", |(message, severity): (String, _)| ui::notify(&message, severity));
    host.now("ui.setStatus", |(key, text): (String, Option<String>)| ui::set_status(&key, text.as_deref()));
    host.now("ui.setWidget", |(key, lines, place): (String, Lines, _)| {
        ui::set_widget(&key, lines.as_deref(), place)
    });
    host.now("ui.setHeader", |(lines,): (Lines,)| ui::set_header(lines.as_deref()));
    host.now("ui.setFooter", |(lines,): (Lines,)| ui::set_footer(lines.as_deref()));
    host.now("ui.footerData", |()| ui::footer_data());
    host.now("ui.setTitle", |(title,): (String,)| ui::set_title(&title));
    host.now("ui.setWorking", |(change,): (String,)| ui::set_working(&change));
    host.later("ui.select", |(dialog, options)| ui::select(dialog, options));
    host.later("ui.confirm", |(dialog, message)| ui::confirm(dialog, message));
    host.later("ui.input", |(dialog, placeholder)| ui::input(dialog, placeholder));
    host.later("ui.edit", |(dialog, text)| ui::edit(dialog, text));
    host.now("ui.editorText", |()| ui::editor_text());
    host.now("ui.setEditorText", |(text,): (String,)| ui::set_editor_text(&text));
    host.now("ui.paste", |(text,): (String,)| ui::paste(&text));
    host.now("ui.terminalSize", |()| ui::terminal_size());
    host.now("ui.theme", |(name,): (Option<String>,)| ui::theme(name.as_deref()));
    host.now("ui.themes", |()| ui::themes());
    host.now("ui.setTheme", |(name,): (String,)| ui::set_theme(&name));
    host.now("ui.keybindings", |()| ui::keybindings());
    host.now("ui.toolsExpanded", |()| ui::tools_expanded());
    host.now("ui.setToolsExpanded", |(expanded,)| ui::set_tools_expanded(expanded));
    host.now("ui.redraw", |(id,): (Option<String>,)| ui::redraw(id.as_deref()));

    host.now("views.open", |(position,)| views::open(&position).map(keep));
    host.later("view.next", async |(view,): (View,)| view.0.next().await);
    host.now("view.draw", |(view, lines): (View, Vec<_>)| view.0.draw(&lines));
    host.now("view.setHidden", |(view, hidden): (View, _)| view.0.set_hidden(hidden));
    host.now("view.setFocused", |(view, focused): (View, _)| view.0.set_focused(focused));
    host.now("view.bounds", |(view,): (View,)| view.0.bounds());
    host.later("view.nextMouse", async |(view,): (View,)| view.0.next_mouse().await);
    host.now("view.setText", |(view, text): (View, String)| view.0.set_text(&text));
    host.now("view.submit", |(view, text): (View, String)| view.0.submit(&text));
    host.now("view.pass", |(view, key): (View, _)| view.0.pass(&key));
}
