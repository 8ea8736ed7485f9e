//! Puts any number of MCP servers behind one tool. A server starts at first use and stops when idle.

mod calls;
mod catalogue;
mod commands;
mod connection;
mod definition;
mod direct;
mod files;
mod login;
mod names;
mod proxy;
mod servers;
mod status;
mod variables;

use pi_sdk::prelude::*;

fn setup(pi: &mut Extension) {
    for place in files::places() {
        pi.require(&format!("servers:{place}#mcpServers"), "To use the MCP servers that are listed there");
    }
    pi.require("servers:extensions#mcpServers", "To use the MCP servers that other extensions add");
    pi.optional("write:$AGENT/mcp.json", "To save a server from /mcp setup");
    pi.optional("write:.pi/mcp.json", "To save /mcp enable and /mcp disable");
    pi.optional("net:*", "To sign in at the address that an MCP server names");
    pi.flag(files::FLAG, "Read MCP servers from this file instead of the agent folder's mcp.json", None);

    proxy::register(pi);
    commands::register(pi);

    // With any of the files present, pi starts this at once, so direct tools are known before the first request.
    pi.on_start(async || {
        take_up_servers().problems.iter().for_each(ui::warn);
        Ok(())
    });
    pi.on(async |_: event::McpServersChange| {
        let known = servers::Pool::current().problems;
        take_up_servers().problems.iter().filter(|it| !known.contains(it)).for_each(ui::warn);
        Ok(())
    });
}

fn take_up_servers() -> servers::Pool {
    let pool = servers::Pool::load();
    direct::offer_tools(&pool);
    if !env::info().offline {
        pool.start_eager_servers();
    }
    pool
}

extension!(setup);
