"""Runs the built extension in pi."""

import subprocess
import unittest


class GreetTest(unittest.TestCase):
    def test_greets_by_name(self) -> None:
        output = subprocess.check_output(["pi", "ext", "call", ".", "greet", '{"name": "Ada"}'], text=True)
        self.assertEqual(output, "Hello, Ada!\n")
