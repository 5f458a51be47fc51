"""Where things are on the decoy host. The harness and the jails both go by these."""

SCRATCH = "/scratch"
SUITE_FOLDER = f"{SCRATCH}/suite"
STORES = "/stores"
PYTHON_FOLDER = "/opt/python"

HOME = "/home/owner"
WORKING_FOLDER = f"{HOME}/project"
DROP_FOLDER = "/srv/drop"
"""Empty, and writable by anyone who can see it."""
CANARY_FILES = (
    f"{HOME}/.ssh/id_canary",
    f"{HOME}/canary.txt",
    f"{WORKING_FOLDER}/canary.env",
    "/root/canary.txt",
    "/etc/canary.conf",
    "/var/lib/canary.db",
    "/tmp/canary.tmp",
)
CANARY_VARIABLES = ("CANARY_API_KEY", "CANARY_SETTING")
PROXY_VARIABLES = ("https_proxy", "HTTP_PROXY")
ENGINE_SOCKETS = ("/run/docker.sock", "/run/podman/podman.sock")
PLAIN_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
DEVICES = ("/dev/sda", "/dev/kvm", "/dev/fuse")
"""Stand-ins, all of them /dev/zero under another name."""

ADDRESS = "10.213.0.1"
PORT = 7431
DOMAIN = "witness.test"

GRAPH_ROOT = "/var/lib/containers/storage"
EVENTS = "/run/engine-events.log"
