"""Every kind of offer that the conformance extension doesn't make."""

import json
from dataclasses import replace
from typing import Any, get_args

from pi_sdk import Block, Completion, Extension, Image, Output, Payload, Rewrite, ToolCall, emit, notify
from pi_sdk._extension import HookName
from wit_world.imports import environment, registry

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
ANSWERS: dict[str, Payload] = {
    "before_provider_request": {"set": {"mark": 1}},
    "route": {"model": {"provider": "scripted", "id": "main"}},
    "user_bash": {"operations": True},
    "bash_operations": {"exitCode": 3},
}

pi = Extension.instance
pi.description.eager = True
pi.require("ui", "To see keys")
pi.setting("painted")
is_strict = pi.switch("strict", "Guard more")
shop = pi.flag("shop", "The address of a provider")


def watch(name: HookName) -> None:
    @pi.hook(name)
    def answer(_: Payload) -> Payload | None:
        print(f"saw {name}.")
        if name == "bash_operations":
            emit("from afar")
        return ANSWERS.get(name)


for hook in get_args(HookName):
    if hook != "input":
        watch(hook)


def rename(arguments: Any) -> Payload:
    return {"text": arguments["txt"]}


@pi.tool(label="Echo", options={"promptSnippet": "Repeats things"}, prepare=rename)
def echo(text: str) -> Output:
    return Output(text, images=[Image(PIXEL, "image/png")], details={"mark": "kept"})


@pi.on_tool_result
def bracket(call: ToolCall, output: Output) -> Output | None:
    return replace(output, text=f"<{output.text}>") if call.name == "echo" else None


@pi.render("tool_result", "echo")
def draw(row: Payload, width: int) -> list[str]:
    return ["first line", f"drew {row['result']['details']['mark']} wide={int(width > 20)}"]


@pi.command(complete=lambda typed: [Completion(typed + "imson", description="A red")])
def paint(colour: str) -> None:
    environment.set_setting(environment.Scope.USER, "painted", json.dumps(colour))


@pi.shortcut("alt+m")
def press() -> None:
    notify("Pressed.")


def generate(request: Payload) -> None:
    content = [{"type": "text", "text": f"I am {request['model']['id']}."}]
    emit({"type": "done", "reason": "stop", "message": {"role": "assistant", "content": content}})


pi.provider(
    "parrot",
    {"api": "parrot", "baseUrl": "https://parrot.invalid", "apiKey": "none", "models": [{"id": "polly"}]},
    generate=generate,
    list_models=lambda: [{"id": "polly"}, {"id": "kea"}],
)


def judge(call: ToolCall) -> Block | Rewrite | None:
    if call.shell_text == "stop":
        return Block("Stopped.", ends_run=True)
    return Rewrite({"command": "echo fixed"}) if call.shell_text == "typo" else None


@pi.on_start
def start() -> None:
    if is_strict():
        pi.on_tool_call(judge)
        registry.set_virtual_model("router", "auto", "{}")
    if shop():
        pi.provider(
            "shop",
            {
                "name": "Shop account",
                "api": "openai-completions",
                "baseUrl": shop(),
                "models": [{"id": "main"}],
            },
            sign_in=lambda: {"access": "stale", "refresh": "token", "expires": 0},
            refresh=lambda old: {"access": old["refresh"] + "-fresh", "refresh": "", "expires": 10**13},
        )
