"""How Copilot CLI, Gemini CLI and OpenCode are pointed at a scripted model, and started."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.clients.scripted_models import chat_completions, generate_content

MODULES = Path(__file__).parents[2] / ".clients" / "node_modules"
MCP_SERVER = [sys.executable, str(Path(__file__).with_name("stock_server.py"))]


class Stage(NamedTuple):
    scenario: dict
    home: Path
    project: Path
    url: str  # the model's


class Driver(NamedTuple):
    model: Callable
    configure: Callable  # writes the user's settings for a stage, and returns the variables
    command: Callable  # for a headless run of a prompt
    shell_tool: str
    permit_all: tuple = ()  # the arguments with which it runs any tool unasked


def add_settings(path, settings):
    """Keep what is in the file, which may be curt's hook."""
    path.parent.mkdir(parents=True, exist_ok=True)
    present = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(json.dumps(present | settings, indent=2))


def configure_copilot(stage):
    """Its offline mode takes any provider, and needs no login."""
    folder, scenario = stage.home / ".copilot", stage.scenario
    add_settings(folder / "settings.json", scenario.get("settings", {}))
    trusted = [str(stage.project)] if scenario.get("trusted", True) else []
    (folder / "config.json").write_text(json.dumps({"trustedFolders": trusted}))
    if scenario.get("mcp"):
        server = {"type": "local", "command": MCP_SERVER[0], "args": MCP_SERVER[1:], "tools": ["*"]}
        add_settings(folder / "mcp-config.json", {"mcpServers": {"stock": server}})
    return {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{stage.url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy-key",
        "COPILOT_MODEL": scenario.get("model", "scripted"),
    }


def copilot(prompt):
    return [
        min(MODULES.glob("@github/copilot-linux-*/copilot")),
        "-p",
        prompt,
        "--output-format=json",
    ]


def configure_gemini(stage):
    folder, scenario = stage.home / ".gemini", stage.scenario
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"name": scenario.get("model", "gemini-2.5-pro")},  # `auto` asks a model first
    }
    if scenario.get("mcp"):
        settings["mcpServers"] = {"stock": {"command": MCP_SERVER[0], "args": MCP_SERVER[1:]}}
    add_settings(folder / "settings.json", settings | scenario.get("settings", {}))
    if scenario.get("trusted", True):
        add_settings(folder / "trustedFolders.json", {str(stage.project): "TRUST_FOLDER"})
    return {"GOOGLE_GEMINI_BASE_URL": stage.url, "GEMINI_API_KEY": "dummy-key"}


def gemini(prompt):
    program = MODULES / "@google/gemini-cli/bundle/gemini.js"
    return [shutil.which("node"), program, "-p", prompt, "--output-format=stream-json"]


def configure_opencode(stage):
    """Version 2 takes version 1's settings. Both need `rg` on the PATH."""
    scenario, model = stage.scenario, stage.scenario.get("model", "scripted")
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{stage.url}/v1", "apiKey": "dummy-key"},
        "models": {model: {"limit": {"context": 128000, "output": 8000}}},
    }
    settings = {
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "model": f"scripted/{model}",
        "autoupdate": False,
        "share": "disabled",
    }
    if scenario.get("mcp"):
        settings["mcp"] = {"stock": {"type": "local", "command": MCP_SERVER}}
    path = stage.home / ".config/opencode/opencode.json"
    add_settings(path, settings | scenario.get("settings", {}))
    return {
        "OPENCODE_DISABLE_MODELS_FETCH": "true",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "true",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "true",
        # Before it loads a plugin it tries to install a package, for 70 s if there is no network.
        "npm_config_offline": "true",
        "npm_config_fetch_retries": "0",
    }


def opencode(prompt):
    return [_plainest("opencode-linux-*/bin/opencode"), "run", prompt, "--format=json"]


def opencode2(prompt):
    """Without --standalone it would start a service that outlives the run."""
    program = _plainest("@opencode/cli-linux-*/bin/opencode")
    return [program, "run", prompt, "--format=json", "--standalone"]


def _plainest(pattern):
    """npm may deliver builds for musl and for old processors too, under longer names."""
    return min(MODULES.glob(pattern), key=lambda path: len(str(path)))


DRIVERS = {
    "copilot": Driver(chat_completions, configure_copilot, copilot, "bash", ("--allow-all-tools",)),
    "gemini": Driver(
        generate_content, configure_gemini, gemini, "run_shell_command", ("--approval-mode=yolo",)
    ),
    "opencode": Driver(chat_completions, configure_opencode, opencode, "bash"),
    "opencode2": Driver(chat_completions, configure_opencode, opencode2, "shell"),
}
