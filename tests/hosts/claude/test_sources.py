"""What doctor says of an administrator's settings, a broken plugin and a broken client."""

import json
import os
from unittest import mock

import pytest

from loopctl import hosts
from loopctl.hosts import diagnosis, install
from loopctl.hosts.claude import sources
from loopctl.hosts.notes import Source

OURS = Source("project", ".claude/settings.json", install.shipped(hosts.DEFAULT, "project"), "")
ENABLING = Source("user", "settings.json", {"enabledPlugins": {"loopctl@loopctl": True}}, "")


@pytest.mark.parametrize(
    ("managed", "shut_out"),
    [
        ({"disableAllHooks": True}, ["project", "plugin", "managed"]),
        ({"strictPluginOnlyCustomization": True}, ["project"]),
        ({"strictPluginOnlyCustomization": ["hooks"]}, ["project"]),
        ({"strictPluginOnlyCustomization": ["skills"]}, []),
    ],
)
def test_a_managed_setting_shuts_out_only_the_sources_that_it_covers(managed, shut_out):
    file = Source("managed", "managed.json", OURS.content | managed, "", managed=True)
    each = (OURS, OURS._replace(kind="plugin"), file)
    notes = {source.kind: note for source in each for note in sources._shut_out(source, [file])}
    assert list(notes) == shut_out
    assert all(f'"{key}" in managed.json' in n.text for key in managed for n in notes.values())


def test_a_users_entries_that_wait_for_no_trust_are_a_warning():
    [note] = diagnosis._outdated(hosts.DEFAULT, OURS._replace(kind="user"))
    assert "trusted or not" in note.text and "--user" in note.remedy


def plugins_fault(box):
    with mock.patch.dict(os.environ, box.env, clear=True):
        [plugin] = sources._plugins([ENABLING], str(box.repo))
    return plugin.ignored.text


def test_a_client_that_cannot_start_proves_nothing(box):
    (box.bin / "claude").unlink()
    (box.bin / "claude").touch(0o755)
    assert plugins_fault(box) == "The plugin loopctl@loopctl could not be examined."


def test_a_plugin_that_does_not_load_is_named_with_the_clients_reason(box):
    listing = {"name": "loopctl", "owner": {"name": "A"}}
    listing["plugins"] = [{"name": "loopctl", "source": "./"}]
    box.write({".claude-plugin/marketplace.json": json.dumps(listing), "hooks/hooks.json": "{"})
    box.write({".claude-plugin/plugin.json": '{"name": "loopctl"}'})
    box.run("claude", "plugin", "marketplace", "add", str(box.repo))
    box.run("claude", "plugin", "install", "loopctl@loopctl")
    assert "does not load (Hook load failed" in plugins_fault(box)
