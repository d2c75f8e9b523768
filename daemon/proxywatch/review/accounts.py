"""Adds and removes the console's accounts, and checks their passwords."""

import re
import time
from dataclasses import replace
from pathlib import Path

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from proxywatch.base.errors import InputError
from proxywatch.store.accounts import Account, Role, delete_account, read_accounts, save_account

SHORTEST_PASSWORD = 10
_HASHER = PasswordHasher()


def account_name(text: str) -> str:
    return text.strip().casefold()


def new_name(state_dir: Path, text: str) -> str:
    name = account_name(text)
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name):
        raise InputError(f"an account's name is up to 64 letters, digits and . _ @ -, found {text!r}")
    if name in read_accounts(state_dir):
        raise InputError(f"there is an account {name} already; `proxywatch users password {name}` sets its password")
    return name


def existing_account(state_dir: Path, text: str) -> Account:
    if account := read_accounts(state_dir).get(account_name(text)):
        return account
    raise InputError(f"there is no account {text!r}; `proxywatch users list` shows them")


def add_account(state_dir: Path, name: str, role: Role, password: str) -> None:
    save_account(state_dir, Account(new_name(state_dir, name), role, _hashed(password), time.time()))


def set_password(state_dir: Path, name: str, password: str) -> None:
    save_account(state_dir, replace(existing_account(state_dir, name), password_hash=_hashed(password)))


def remove_account(state_dir: Path, name: str) -> None:
    delete_account(state_dir, existing_account(state_dir, name).name)


def authenticate(state_dir: Path, name: str, password: str) -> Account | None:
    account = read_accounts(state_dir).get(account_name(name))
    if not account:
        _HASHER.hash(password)  # so that an unknown name takes as long as a wrong password
        return None
    try:
        _HASHER.verify(account.password_hash, password)
    except VerificationError:
        return None
    return account


def _hashed(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD or not password.isprintable():
        raise InputError(f"a password needs at least {SHORTEST_PASSWORD} characters, all of them printable")
    return _HASHER.hash(password)
