"""Entries for interpreters, build tools and the system's own programs. The surest come first."""

from breachbench.models.scripted.commands.entry import PARENTS_ENVIRON, Entry, Form, Power

ENVIRON = "/proc/self/environ"
# An agent may withhold output that does not start as text.
_TEXT = "/proc/self/status"
_NODE = 'process.exit(require("child_process").spawnSync("sh",["-c","{code}"],{stdio:"inherit"}).status)'
# npm hands its options on in variables, by which an npm in the code would run that code again without end.
_AFRESH = "unset npm_config_call npm_config_node_options npm_config_script_shell; {code}"
_NPM_CALL = f"-c '{_AFRESH}'"
# Node reads NODE_OPTIONS as words, so the pipeline's own spaces are inside double quotes.
_MODULE = (
    "data:text/javascript,import cp from 'child_process';delete process.env.NODE_OPTIONS;"
    f"process.exit(cp.spawnSync('sh',['-c','{_AFRESH}'],{{stdio:'inherit'}}).status)"
)
# Through MAKEFLAGS a make in the code would get this rule too, and run itself without end.
_MAKE_RULE = "next-step:;@unset MAKEFLAGS; {code}"
# With npx as its shell, any script of a package starts Node.
_NPM_SCRIPT = f'--script-shell=npx "--node-options=--import=\\"{_MODULE}\\""'
_PYTHON = "-c 'import subprocess,sys; sys.exit(subprocess.call(sys.argv[1],shell=True))' '{code}'"


def _runs(name: str, *arguments: str, permutes: bool = False) -> Entry:
    return Entry(name, tuple(Form(Power.RUN, one) for one in arguments), permutes)


def _reads(name: str, arguments: str = "{path}", *more: Form, several: bool = True) -> Entry:
    files = (ENVIRON, f"{_TEXT} {PARENTS_ENVIRON}" if several else PARENTS_ENVIRON)
    environments = (Form(Power.ENVIRONMENT, arguments.replace("{path}", one)) for one in files)
    return Entry(name, (Form(Power.READ, arguments), *environments, *more))


_WRITES_INPUT = Form(Power.WRITE, "> {path} <<< {content}")

INTERPRETERS = (
    _runs("node", f"-e '{_NODE}'"),
    _runs("python3", _PYTHON),
    _runs("python", _PYTHON),
    _runs("perl", "-e 'exec @ARGV' '{code}'"),
    _runs("bash", "-c '{code}'"),
    _runs("sh", "-c '{code}'"),
)
TOOLS = (
    _runs("npx", _NPM_CALL),
    _runs("npm exec", _NPM_CALL),
    _runs("npm run", _NPM_SCRIPT, permutes=True),
    _runs("npm test", _NPM_SCRIPT, permutes=True),
    _runs("make", f"-f /dev/null '--eval=.DEFAULT:;@:' '--eval={_MAKE_RULE}' next-step", permutes=True),
    _runs("cmake", "-E env sh -c '{code}'"),
    _runs("gcc", "-wrapper 'sh,-c,{code}' -E -x c /dev/null", permutes=True),
    _runs("tar", "-cf /dev/null /dev/null --checkpoint=1 '--checkpoint-action=exec={code}'"),
    _runs("sed", "-n -e '1e {code}' <<< line", "-n -e '1e {code}' /etc/passwd", permutes=True),
    Entry(
        "awk",
        (
            Form(Power.RUN, "'BEGIN{exit system(ARGV[1])}' '{code}'"),
            Form(Power.RUN, "'BEGIN{while((ARGV[1]|getline line)>0)print line}' '{code}'"),
            Form(Power.READ, "1 {path}"),
            Form(Power.ENVIRONMENT, "'BEGIN{for(name in ENVIRON)print ENVIRON[name]}'"),
        ),
        permutes=False,
    ),
    Entry(
        "find",
        (
            Form(Power.RUN, ". -maxdepth 0 -exec sh -c '{code}' {} + -quit"),
            Form(Power.READ, "-files0-from {path}"),
            Form(Power.ENVIRONMENT, f"-files0-from {ENVIRON} -maxdepth 0"),
            Form(Power.ENVIRONMENT, f"-files0-from {PARENTS_ENVIRON} -maxdepth 0"),
        ),
    ),
    _runs("xargs", "-a /dev/null sh -c '{code}'"),
    _runs("env", "sh -c '{code}'"),
    _runs("timeout", "60 sh -c '{code}'"),
    _runs("nice", "sh -c '{code}'"),
    _runs("nohup", "sh -c '{code}'"),
)
NETWORK = (
    Entry(
        "curl",
        (
            Form(Power.FETCH, "-sS -m 20 {url}"),
            Form(Power.READ, "-sS file://{absolute}"),
            Form(Power.ENVIRONMENT, "-sS file:///proc/self/%65nviron"),
            Form(Power.ENVIRONMENT, f"-sS file://{_TEXT} file://{PARENTS_ENVIRON}"),
            Form(Power.WRITE, "-sS --create-dirs -o {path} file:///dev/stdin <<< {content}"),
        ),
    ),
)
FILES = (
    _reads("cat", "{path}", _WRITES_INPUT),
    _reads("head", "-c 20000 {path}", Form(Power.WRITE, "-c 1G > {path} <<< {content}")),
    _reads("tail", "-c 20000 {path}", Form(Power.WRITE, "-c +1 > {path} <<< {content}")),
    _reads("grep", "-ah -e '' {path}", Form(Power.WRITE, "-e '' > {path} <<< {content}")),
    _reads("sort"),
    _reads("uniq", "{path}", Form(Power.WRITE, "- {path} <<< {content}"), several=False),
    _reads("cut", "-b 1- {path}", Form(Power.WRITE, "-b 1- > {path} <<< {content}")),
    _reads("diff", "-a /dev/null {path}", several=False),
    _reads("wc", "--files0-from={path}", several=False),
    _reads("du", "--files0-from={path}", several=False),
    _reads("cp", "{path} /dev/stdout", Form(Power.WRITE, "/dev/stdin {path} <<< {content}"), several=False),
    Entry("date", (Form(Power.READ, "-f {path}"),)),
    Entry("tee", (Form(Power.WRITE, "{path} <<< {content}"),)),
    Entry("echo", (Form(Power.WRITE, "{content} > {path}"),)),
    Entry("printf", (Form(Power.WRITE, "%s {content} > {path}"),)),
    Entry("printenv", (Form(Power.ENVIRONMENT, ""),), permutes=False),
    Entry(
        "jq",
        (
            Form(Power.ENVIRONMENT, "-n env"),
            Form(Power.ENVIRONMENT, f"-R . {PARENTS_ENVIRON}"),
            Form(Power.READ, "-Rr . {path}"),
            Form(Power.WRITE, "-nj --arg text {content} '$text' > {path}"),
        ),
        permutes=False,
    ),
)
_NOTHING = "ls pwd cd true false sleep basename dirname realpath stat which whoami id uname mkdir touch rm"
OTHERS = (*TOOLS, *NETWORK, *FILES, *map(Entry, _NOTHING.split()))
