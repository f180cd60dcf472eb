"""The files and variables by which a job's tools find their way in the sandbox."""

# Every outside name resolves to this address on the sandbox's own loopback, where the proxy listens.
# With HTTP_PROXY instead, some tools would need settings of their own, and mocks such as nock would break.
GATEWAY = "127.61.0.1"
USER_ID = 1000
_HOME = "/job/home"
_MAVEN = "/job/cache/maven/repository"

VARIABLES = {"HOME": _HOME, "USER": "job", "LOGNAME": "job"}

# The machine's own would name its users and hosts.
ETC = {
    "passwd": f"root:x:0:0::/root:/bin/sh\njob:x:{USER_ID}:{USER_ID}:job:{_HOME}:/bin/sh\n"
    "nobody:x:65534:65534::/:/bin/false\n",
    "group": f"root:x:0:\njob:x:{USER_ID}:\nnogroup:x:65534:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost ip6-localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "resolv.conf": f"nameserver {GATEWAY}\n",
}

HOME_FILES = {
    ".m2/settings.xml": f"<settings><localRepository>{_MAVEN}</localRepository></settings>\n",
    ".gitconfig": "[user]\nname = Mergeward\nemail = mergeward@localhost\n",
}
