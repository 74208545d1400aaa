"""Holds its children and calls them as PyTorch's Module does, for the Pythons that have no PyTorch here."""
from collections import OrderedDict


class Module:
    def __init__(self, ordered=False):
        for name in ("_parameters", "_buffers", "_backward_hooks", "_forward_hooks", "_state_dict_hooks"):
            super().__setattr__(name, OrderedDict())
        super().__setattr__("_modules", OrderedDict() if ordered else {})
        self.training = True

    def __setattr__(self, name, value):
        modules = self.__dict__["_modules"]
        if isinstance(value, Module):
            modules[name] = value
        else:
            super().__setattr__(name, value)

    def __getattr__(self, name):
        return self._modules[name]

    def _wrapped_call_impl(self, *arguments):
        return self.forward(*arguments)

    __call__ = _wrapped_call_impl
