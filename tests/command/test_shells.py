"""The man page and the completions, as groff and the shells read them."""

import re

import pytest

from harness import BUILD, jplumb, run

SHARE = BUILD / "share"


def options_of(*command):
    return set(re.findall(r"^  (?:-\S+, )?(--[\w-]+)", jplumb(*command, "--help").stdout, re.M))


def test_the_man_page_has_every_option():
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", SHARE / "man/man1/jplumb.1")
    assert page.stderr == ""
    assert set(re.findall(r"--[\w-]+", page.stdout)) >= options_of()
    assert "jplumb push [options] FILE|DIR..." in page.stdout


def in_bash(line):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _jplumb jplumb "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    return run("bash", "-c", script, SHARE / "bash-completion/completions/jplumb", *line.split(" ")).stdout


def in_zsh(line):
    """Its own compadd needs a terminal."""
    script = """words=("$@"); CURRENT=$#; _files() {}
        compadd() { shift; print -rl -- ${(M)@:#$words[CURRENT]*} }
        complete() { . $1 }; complete $ZSH_ARGZERO"""
    return run("zsh", "-fc", script, SHARE / "zsh/site-functions/_jplumb", *line.split(" ")).stdout


def in_fish(line):
    script = "function jplumb; end; source $argv[1]; complete -C $argv[2]"
    return run("fish", "-c", script, SHARE / "fish/vendor_completions.d/jplumb.fish", line).stdout


@pytest.mark.parametrize("shell", [in_bash, in_zsh, in_fish])
def test_a_shell_completes_commands_options_and_choices(shell):
    def offers(line):
        return set(re.findall(r"^\S+", shell(line), re.M)) - {"--help"}

    assert offers("jplumb st") == {"start", "status", "stop"}
    for command in ("push", "top", "run"):
        assert offers(f"jplumb {command} --") == options_of(command)
    assert offers("jplumb top --state ") == {"runnable", "sleeping"}
