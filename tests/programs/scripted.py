"""Lets a Python program say a test program's verbs (see script.h), which then run without Python's lock."""
import ctypes
import os

module = ctypes.CDLL(os.environ["SCRIPTED_MODULE"])


def words(text):
    arguments = [b"scripted", *(word.encode() for word in text.split())]
    return len(arguments), (ctypes.c_char_p * len(arguments))(*arguments)


# Not a function of this file, so that the caller's line is the innermost frame: run(*words("launch:1"))
run = module.main
