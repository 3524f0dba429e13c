"""The design that docs/architecture.md states: includes run down its table, in no circle, and only cli/ prints."""

import graphlib
import re

import pytest

from harness import ROOT

pytestmark = pytest.mark.tooling

# From the top. A folder that is not named belongs to the nearest one above it that is.
FOLDERS = [
    *(
        f"trainer/{name}"
        for name in [
            "cli",
            "deploy",
            "live",
            "live/account",
            "audit",
            "inspect",
            "evaluate",
            "sweep",
            "sweep/experiment",
            "run",
            "run/folder",
            "backtest",
            "policy",
            "fold",
            "engine",
            "stored",
            "settings",
        ]
    ),
    "checkpoints",
    *(f"env/{name}" for name in ["world", "trading", "study", "market", "bars", "time"]),
    "isv",
    *(f"kernels/{name}" for name in ["bf16", "fp32", "net", "device", "maths"]),
    "base",
]

# A header, and the paths that may include it.
CONFINED = {
    r"hdf5.*|H5.*": r"checkpoints/.*",
    r"ini\.h": r"trainer/settings/.*",
    r"iconv\.h": r"base/.*",
    r"cuda.*|curand.*|.*\.cuh": r"(kernels|isv|env)/.*",
    r"(cublas|cudnn|cutlass|cute/).*": r"",
    r"sys/.*|(unistd|fcntl|dirent|glob|pthread|sched|poll|ftw|windows|signal)\.h": r"base/.*|trainer/cli/.*",
    r"(env|isv)/.*": r"(?!checkpoints/).*",
    r"env/bars/detect/.*": r"(?!env/bars/csv/).*",
}

# Each of these is one module in several sources, which share its header. Its calls to those are no circle.
SPLIT_MODULES = {
    *(f"trainer/{name}" for name in ["run/run", "run/epochs", "live/account/paper", "fold/fold", "engine/engine"]),
    *("trainer/settings/settings", "trainer/settings/keys", "env/bars/table/table", "kernels/bf16/stages"),
    *("base/system/files", "base/text/text", "trainer/fold/dataset"),
}

SPEAKS = r"\b(stdout|stderr|printf|puts|putchar|perror|exit|system_catch_signals)\b"
SOURCES = sorted(
    path.relative_to(ROOT).as_posix()
    for top in {folder.split("/")[0] for folder in FOLDERS}
    for path in (ROOT / top).rglob("*.[ch]*")
)


def includes(path):
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (ROOT / path).read_text(), re.MULTILINE)


def rank(path):
    return max((index for index, folder in enumerate(FOLDERS) if path.startswith(folder + "/")), default=None)


def may_include(path, header):
    if header.startswith("..") or (rank(header) is not None and rank(header) < rank(path)):
        return False
    return all(re.fullmatch(paths, path) for name, paths in CONFINED.items() if re.fullmatch(name, header))


def test_every_source_lies_in_a_folder_of_the_table():
    assert SOURCES
    assert [path for path in SOURCES if rank(path) is None] == []


def test_includes_run_down_the_table():
    assert [(path, header) for path in SOURCES for header in includes(path) if not may_include(path, header)] == []


def code(path):
    """Without its strings and comments."""
    pattern = r""" "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])' | //.* | ^\#\s*define\ PRINTF_LIKE.* """
    return re.sub(pattern, "", (ROOT / path).read_text(), flags=re.MULTILINE | re.VERBOSE)


def circles(sources, read=code, included=includes):
    """The circles among modules, each a source with its header.

    A module needs those whose headers it includes, and those whose functions it calls, whichever header declares them.
    """
    texts = {}
    for path in sources:
        texts[path.rsplit(".", 1)[0]] = texts.get(path.rsplit(".", 1)[0], "") + read(path)
    modules = {path.rsplit(".", 1)[0] for path in sources if path.endswith((".c", ".cu"))}
    homes = {}
    for module in modules:
        for name in re.findall(r"^(?!static|RULE)\w[\w *]*?\b(\w+)\([^;{}]*\) \{", texts[module], re.MULTILINE):
            homes.setdefault(name, set()).add(module)

    def reached(path):
        for header in set(included(path)) & set(sources):
            module = header.rsplit(".", 1)[0]
            yield from [module] if module in modules else reached(header)

    needs = {module: set() for module in modules}
    for path in sources:
        if (module := path.rsplit(".", 1)[0]) in modules:
            needs[module] |= set(reached(path))
        if module in modules - SPLIT_MODULES and not path.endswith("h"):
            own = re.findall(r"^(?:static|RULE)\b[^(=]*?(\w+)\(", texts[module], re.MULTILINE)
            own += re.findall(r"\(\*(\w+)\)\(", read(path))  # a pointer to a function is called by its own name
            called = set(re.findall(r"(?<![\w.>])(\w+)\(", read(path))) - set(own)
            needs[module].update(*(homes[name] for name in called & set(homes) if module not in homes[name]))
    found = []
    while True:
        try:
            graphlib.TopologicalSorter({module: needed - {module} for module, needed in needs.items()}).prepare()
            return found
        except graphlib.CycleError as error:
            found.append(circle := error.args[1])
            needs[circle[1]].remove(circle[0])


def test_no_modules_need_each_other():
    assert circles(SOURCES) == []


def test_a_circle_through_a_shared_header_is_noticed():
    texts = {"a.h": "int a(void);\nint b(void);\n", "a.c": "int a(void) { return b(); }\n"}
    texts["b.c"] = "int b(void) { return 0; }\n"
    assert circles(list(texts), texts.get, lambda path: ["a.h"] if path == "a.c" else []) == []
    assert len(circles(list(texts), texts.get, lambda path: ["a.h"] if path != "a.h" else [])) == 1


def test_only_the_command_line_prints_exits_or_handles_signals():
    library = [path for path in SOURCES if not path.startswith(("trainer/cli/", "base/system/"))]
    assert [(path, word) for path in library for word in re.findall(SPEAKS, code(path))] == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("base/a.c", "kernels/maths/maths.h"),
        ("kernels/maths/a.h", "kernels/net/net.h"),
        ("kernels/net/a.c", "isv/slots.h"),
        ("isv/a.c", "../env/market/market.h"),
        ("env/time/a.c", "env/bars/bars.h"),
        ("env/bars/csv/a.c", "env/bars/detect/layout.h"),
        ("checkpoints/a.c", "env/market/market.h"),
        ("trainer/settings/a.c", "trainer/engine/engine.h"),
        ("trainer/run/a.c", "hdf5.h"),
        ("trainer/run/a.c", "cuda_runtime.h"),
        ("trainer/run/a.c", "kernels/bf16/tile/tile.cuh"),
        ("kernels/bf16/a.cu", "cublas_v2.h"),
        ("env/bars/a.c", "unistd.h"),
    ],
)
def test_a_breach_is_noticed(path, header):
    assert not may_include(path, header)
