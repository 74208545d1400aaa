"""Each way to install gputap gives one that works. GPUTAP_TEST_LONG=1 adds those that build from a clone."""
import glob
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, IS_LONG, ROOT, gputap, program, run, unsanitized
from wheels import assert_records_clpeak

pytestmark = unsanitized
from_a_clone = pytest.mark.skipif(not IS_LONG, reason="it builds for minutes; GPUTAP_TEST_LONG=1 runs it")


def shell(command):
    done = subprocess.run(["bash", "-ec", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def assert_both_packages_work(folder):
    shell(f"mkdir 'my tools' && tar -C 'my tools' -xf {folder}/gputap-*.tar.gz && dpkg-deb -x {folder}/gputap_*.deb root")
    assert_records_clpeak(*glob.glob("my tools/gputap-*/bin/gputap"))
    assert_records_clpeak("root" + str(Path("root/usr/bin/gputap").readlink()))


@pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="packages are made on Debian or Ubuntu")
def test_the_tarball_and_the_deb():
    shell(f"{ROOT}/packaging/package {BUILD} out")
    assert_both_packages_work("out")
    assert re.fullmatch(r"libc6 \(>= 2\.\d+\)\n", shell("dpkg-deb -f out/*.deb Depends"))
    for path in ("usr/share/man/man1/gputap-record.1.gz", "usr/share/bash-completion/completions/gputap",
                 "usr/lib/systemd/system/gputap.service", "opt/gputap/include/gputap/gputap.h",
                 "opt/gputap/share/doc/gputap/licences/libzstd"):
        assert Path("root", path).is_file()
    assert any(Path("root/opt/gputap/share/doc/gputap/licences").glob("libboost*"))


@from_a_clone
def test_everything_made_from_a_fresh_clone_works_with_the_clone_gone():
    shell(f"git clone -q {ROOT} clone && clone/dev package && cmake --install clone/build --prefix installed && "
          "mkdir out && mv clone/build/gputap*.{deb,gz} out && rm -rf clone")
    assert_records_clpeak("installed/bin/gputap")
    assert_both_packages_work("out")


@from_a_clone
def test_fetch_content():
    Path("CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.25)\nproject(user C)\ninclude(FetchContent)
        FetchContent_Declare(gputap GIT_REPOSITORY file://{ROOT} GIT_TAG {shell(f"git -C {ROOT} rev-parse HEAD")})
        FetchContent_MakeAvailable(gputap)
        add_executable(app app.c {ROOT}/examples/kernel_summary.c)\ntarget_link_libraries(app gputap::gputap gputap::roctx64)
        add_library(tool MODULE {ROOT}/examples/kernel_summary.c)\ntarget_link_libraries(tool gputap::gputap)
        add_custom_target(traced COMMAND gputap record -o t.gputap -- $<TARGET_FILE:app> COMMAND gputap report t.gputap
          DEPENDS app)""")
    Path("app.c").write_text('#include <roctx.h>\nint main(void) { roctxMark("fetched mark"); }')
    assert "fetched mark" in shell("cmake -G Ninja -B build && ninja -C build tool traced")
    assert " 7 x " in run(program("opencl_app"), "launch:7", env={"LD_PRELOAD": Path("build/libtool.so").resolve()}).stderr


def test_the_man_pages_have_every_flag():
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    for command in ("record", "report", "snapshot", "serve"):
        page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", BUILD / f"share/man/man1/gputap-{command}.1")
        flags = [set(re.findall(r"--[a-z-]+", text)) for text in (page.stdout, gputap(command, "--help").stdout)]
        assert page.stderr == "" and flags[0] == flags[1] and len(flags[0]) > 1


@pytest.mark.parametrize("line, expected", [("re", "record resume report"), ("record --du", "--duration --duty --duty-window"),
                                            ("record --stacks n", "native none"), ("record -- ls --du", "")])
def test_completions(line, expected):
    offered = shell(f"source {BUILD}/share/bash-completion/completions/gputap; COMP_WORDS=(gputap {line}); "
                    f"COMP_CWORD={len(line.split())}; _gputap || true; echo ${{COMPREPLY[*]}}")
    assert offered.split() == expected.split()


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_completions():
    offered = run("fish", "-Nc", f"source {BUILD}/share/fish/vendor_completions.d/gputap.fish; "
                  "for line in rep 'record --dur' 'record --stacks n'; complete -C \"gputap $line\"; end").stdout
    assert [line.split("\t")[0] for line in offered.splitlines()] == ["report", "--duration", "native", "none"]


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zsh_completions():
    lines = ["report", "record --duration", "record --stacks native", "record -o x -- sha256sum"]
    typed = f"bindkey -e; fpath+=({BUILD}/share/zsh/site-functions); autoload compinit; compinit -Du\n"
    typed += "gputap() { echo $* >>got }\n" + "".join(f"gputap {line[:-2]}\t\n" for line in lines)
    keyboard, terminal = os.openpty()
    os.write(keyboard, (typed + "exit\n").encode())
    subprocess.run(["zsh", "-f"], stdin=terminal, stdout=terminal, stderr=terminal, timeout=60, start_new_session=True)
    os.close(keyboard)
    os.close(terminal)
    assert Path("got").read_text().splitlines() == lines
