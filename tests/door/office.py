"""A door with every input: the contact at a libosdp reader, and the others on mock pins."""

from contextlib import ExitStack, closing

from tests.daemons import eventually
from tests.door.doors import Door
from tests.door.rig import EXIT_BUTTON, FIRE, INPUTS, READER_KEY, RELAY, BadgeReader
from transom.processes import Process

WIRING = f"""
[door]
reader = {{ port = "PORT", key = "{READER_KEY}" }}
relay = {{ pin = {RELAY}, active_high = true, unlock_s = UNLOCK_S }}
contact = {{ reader_input = 1, active_high = true }}
exit_button = {{ pin = {EXIT_BUTTON}, active_high = false }}
fire = {{ pin = {FIRE}, active_high = true }}
"""


class OfficeDoor(Door, ExitStack):
    def __init__(self, server, name, folder, unlock_s=30):
        ExitStack.__init__(self)
        super().__init__(server, name, folder, None, None)
        self.data, self.port = server.pair(name, folder / "data"), folder / "port"
        (self.data / "agent.toml").write_text(
            WIRING.replace("PORT", str(self.port)).replace("UNLOCK_S", str(unlock_s))
        )
        self.arguments = (f"stage:camera:{folder}", "--data", self.data)
        self.environment = {"PYTHONPATH": str(folder)}
        self.pins.ground(FIRE)  # Its relay is closed until there is a fire.
        self._plugged = self.enter_context(ExitStack())
        self.plug_reader_in()

    @property
    def is_unlocked(self):
        return self.pins.is_high(RELAY)

    def plug_reader_in(self):
        self.reader = self._plugged.enter_context(closing(BadgeReader()))
        self.port.symlink_to(self.reader.pty.path)
        self._plugged.callback(self.port.unlink)

    def unplug_reader(self):
        self._plugged.close()

    def start_agent(self):
        self.reader.commands.clear()
        self.agent = self.enter_context(Process("agent", *self.arguments, environment=self.environment))
        eventually(lambda: self.reader.lamp)
        self.reader.wait_until_polled()

    def set_open(self, is_open):
        self.reader.set_level(INPUTS, 1, is_open)
