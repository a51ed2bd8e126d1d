"""An OSDP panel and reader written from the standard, with OpenSSL's AES and nothing of libosdp's or ours.

They are strict: a packet that breaks the rules of the secure channel raises.
"""

import ctypes
import os
import select
import threading
import time
import tty
from collections import deque
from contextlib import suppress
from ctypes.util import find_library

POLL, ID, CAP, LSTAT, RSTAT, LED, BUZ, COMSET = 0x60, 0x61, 0x62, 0x64, 0x67, 0x69, 0x6A, 0x6E
KEYSET, CHLNG, SCRYPT = 0x75, 0x76, 0x77
ACK, NAK, PDID, PDCAP, LSTATR, RAW, FMT, COM = 0x40, 0x41, 0x45, 0x46, 0x48, 0x50, 0x51, 0x54
CCRYPT, RMAC_I = 0x76, 0x78
INSTALLATION_KEY = b"0123456789:;<=>?"
REPLY_WAIT_S, TRIES = 0.2, 25

OPENSSL = ctypes.CDLL(find_library("crypto"))


def aes(key, data, iv=bytes(16), *, decrypt=False):
    """CBC without padding."""
    schedule, out = ctypes.create_string_buffer(256), ctypes.create_string_buffer(len(data))
    (OPENSSL.AES_set_decrypt_key if decrypt else OPENSSL.AES_set_encrypt_key)(key, 128, schedule)
    chain = ctypes.create_string_buffer(iv, 16)
    OPENSSL.AES_cbc_encrypt(data, out, ctypes.c_size_t(len(data)), schedule, chain, int(not decrypt))
    return out.raw


def crc(data):
    value = 0x1D0F
    for byte in data:
        value ^= byte << 8
        for _ in range(8):
            value = (value << 1 ^ 0x1021 * (value >> 15)) & 0xFFFF
    return value.to_bytes(2, "little")


def padded(data):
    return data + b"\x80" + bytes(-(len(data) + 1) % 16)


def packet(address, sequence, code, data=b"", block=b"", sign=None):
    size = 5 + len(block) + 1 + len(data) + 4 * bool(sign) + 2
    control = sequence | 0x04 | 0x08 * bool(block)
    message = bytes([0x53, address, *size.to_bytes(2, "little"), control, *block, code, *data])
    message += sign(message) if sign else b""
    return message + crc(message)


def parts(whole):
    """Its security block, code and data."""
    at = 5 + (whole[5] if whole[4] & 0x08 else 0)
    return whole[5:at], whole[at], whole[at + 1 : -2]


class Session:
    def __init__(self, key, panel_random, reader_random):
        self._cipher, *self._mac_keys = (
            aes(key, bytes([1, kind]) + panel_random[:6] + bytes(8)) for kind in (0x82, 1, 2)
        )
        self.reader_proof = aes(self._cipher, panel_random + reader_random)
        self.panel_proof = aes(self._cipher, reader_random + panel_random)
        self.mac = aes(self._mac_keys[1], aes(self._mac_keys[0], self.panel_proof))

    def seal(self, address, sequence, code, data):
        block = bytes([2, 0x15 + (address >> 7) + 2 * bool(data)])
        return packet(
            address, sequence, code, data and aes(self._cipher, padded(data), self._iv), block, self._sign
        )

    def unseal(self, whole):
        (block, code, data), iv = parts(whole), self._iv
        wanted = bytes([2, 0x15 + (whole[1] >> 7) + 2 * (len(data) > 4)])
        assert block == wanted, f"{code:#x} came with the security block {block.hex()}, not {wanted.hex()}"
        assert self._sign(whole[:-6]) == data[-4:]
        return code, aes(self._cipher, data[:-4], iv, decrypt=True).rstrip(b"\0")[:-1]

    @property
    def _iv(self):
        return bytes(byte ^ 0xFF for byte in self.mac)

    def _sign(self, message):
        blocks = padded(message) if len(message) % 16 else message
        chain = aes(self._mac_keys[0], blocks[:-16], self.mac)[-16:] or self.mac
        self.mac = aes(self._mac_keys[1], blocks[-16:], chain)
        return self.mac[:4]


class Line:
    """A pty. `noise` may change each packet in either direction, and an adapter may echo what it sends."""

    def __init__(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.path, self._heard = os.ttyname(self._slave), b""
        self.noise, self.echoes = lambda whole: whole, False

    def send(self, whole):
        os.write(self._master, b"\xff" + self.noise(whole))

    def receive(self, wait_s):
        """The next packet, which may be damaged, or None."""
        due_s = time.monotonic() + wait_s
        while True:
            self._heard = self._heard.lstrip(b"\xff")
            if 4 <= len(self._heard) >= (size := int.from_bytes(self._heard[2:4], "little")):
                whole, self._heard = self._heard[:size], self._heard[size:]
                assert (whole[0], crc(whole[:-2])) == (0x53, whole[-2:])
                return self.noise(whole)
            if not select.select([self._master], [], [], max(due_s - time.monotonic(), 0))[0]:
                return None
            self._heard += (data := os.read(self._master, 4096))
            if self.echoes:
                os.write(self._master, data)

    def close(self):
        os.close(self._master)
        os.close(self._slave)


def is_intact(whole):
    return crc(whole[:-2]) == whole[-2:]


class Panel:
    """Runs in the test's own thread. `between` is called before each command."""

    def __init__(self):
        self.line, self.between = Line(), lambda: None
        self._session, self._sequence = None, 0

    def connect(self, key):
        """Whether the reader knows that key."""
        self._session, self._sequence, ours = None, 0, os.urandom(8)
        assert self.ask(ID, b"\0")[0] == PDID
        which = int(key != INSTALLATION_KEY)
        code, data = self.ask(CHLNG, ours, bytes([3, 0x11, which]))
        session = Session(key, ours, data[8:16])
        if (code, data[16:]) != (CCRYPT, session.reader_proof):
            return False
        assert self.ask(SCRYPT, session.panel_proof, bytes([3, 0x13, which])) == (RMAC_I, session.mac)
        self._session = session
        return True

    def ask(self, code, data=b"", block=b""):
        session, sequence, self._sequence = self._session, self._sequence, self._sequence % 3 + 1
        command = session.seal(0, sequence, code, data) if session else packet(0, sequence, code, data, block)
        for _ in range(TRIES):
            self.between()
            self.line.send(command)
            while (reply := self.line.receive(REPLY_WAIT_S)) and is_intact(reply):
                if reply[4] & 3 == sequence:  # Not the second answer to a repeated command.
                    return session.unseal(reply) if session else parts(reply)[1:]
        raise TimeoutError(f"no reply to {code:#x}")

    def close(self):
        self.line.close()


class Reader:
    """Without a key it is in install mode. It answers polls from `reports`, and keeps other `commands`."""

    def __init__(self, key):
        self.line, self.key, self.reports, self.commands = Line(), key, deque(), []
        self.sessions, self.polls, self.complains = 0, 0, False
        self._session = self._offered = self._last = self._reply = None
        self._stopping, self._thread = threading.Event(), threading.Thread(target=self._serve)
        self._thread.start()

    def present(self, card):
        self.reports.append((RAW, bytes([0, 1, *card.bits.to_bytes(2, "little"), *card.data])))

    def close(self):
        self._stopping.set()
        self._thread.join()
        self.line.close()

    def _serve(self):
        while not self._stopping.is_set():
            if not (command := self.line.receive(0.05)):
                continue
            if not is_intact(command):
                if self.complains:
                    self.line.send(packet(0x80, command[4] & 3, NAK, b"\x01"))
                continue
            if command != self._last or not command[4] & 3:
                self._last, self._reply = command, self._answer(command, command[4] & 3)
            self.line.send(self._reply)

    def _answer(self, command, sequence):
        block, code, data = parts(command)
        if code == CHLNG:
            ours, self._session = os.urandom(8), None
            self._offered = Session(self.key or INSTALLATION_KEY, data, ours)
            proof = bytes(8) + ours + self._offered.reader_proof
            return packet(0x80, sequence, CCRYPT, proof, bytes([3, 0x12, bool(self.key)]))
        if code == SCRYPT:
            assert data == self._offered.panel_proof
            self._session, self.sessions = self._offered, self.sessions + 1
            return packet(0x80, sequence, RMAC_I, self._session.mac, bytes([3, 0x14, 1]))
        if not block:
            plain = {ID: (PDID, bytes(12)), CAP: (PDCAP, bytes([8, 1, 0, 9, 1, 1]))}
            return packet(0x80, sequence, *plain.get(code, (NAK, b"\x06")))
        code, data = self._session.unseal(command)
        reply = ACK, b""
        if code == POLL:
            self.polls += 1
            with suppress(IndexError):
                reply = self.reports.popleft()
        elif code == LSTAT:
            reply = LSTATR, bytes(2)
        elif code == KEYSET:
            self.key = data[2:]
        else:
            self.commands.append((code, data))
        return self._session.seal(0x80, sequence, *reply)
