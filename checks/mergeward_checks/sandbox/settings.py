"""The files and variables by which a job's tools find their way in the sandbox."""

PROXY_HOST = "127.0.0.1"
PROXY_PORT = 61080  # above the ports that the kernel hands out, and none that a test would pick
USER_ID = 1000
HOME = "/job/home"
CACHE = "/job/cache"

_PROXY = f"http://{PROXY_HOST}:{PROXY_PORT}"
_OWN_HOSTS = "localhost,.localhost,127.0.0.1,0.0.0.0,::1,sandbox"
_OWN_HOSTS_FOR_JAVA = "localhost|127.*|sandbox"
_JAVA_PROXY = " ".join(
    f"-D{scheme}.proxyHost={PROXY_HOST} -D{scheme}.proxyPort={PROXY_PORT}" for scheme in ("http", "https")
)

VARIABLES = {
    "HOME": HOME,
    "USER": "job",
    "LOGNAME": "job",
    "HTTP_PROXY": _PROXY,
    "HTTPS_PROXY": _PROXY,
    "NO_PROXY": _OWN_HOSTS,
    "http_proxy": _PROXY,
    "https_proxy": _PROXY,
    "no_proxy": _OWN_HOSTS,
    # These tools ignore the usual variables.
    "NODE_USE_ENV_PROXY": "1",
    "YARN_HTTP_PROXY": _PROXY,
    "YARN_HTTPS_PROXY": _PROXY,
    "GRADLE_OPTS": _JAVA_PROXY,
    "MAVEN_OPTS": _JAVA_PROXY,  # for mvnw's download; Maven itself reads settings.xml
    "SONAR_SCANNER_OPTS": _JAVA_PROXY,
}

# The machine's own would name its users and hosts.
ETC = {
    "passwd": f"root:x:0:0::/root:/bin/sh\njob:x:{USER_ID}:{USER_ID}:job:{HOME}:/bin/sh\n"
    "nobody:x:65534:65534::/:/bin/false\n",
    "group": f"root:x:0:\njob:x:{USER_ID}:\nnogroup:x:65534:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost ip6-localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}

_MAVEN_PROXIES = "".join(
    f"<proxy><id>{scheme}</id><protocol>{scheme}</protocol><host>{PROXY_HOST}</host>"
    f"<port>{PROXY_PORT}</port><nonProxyHosts>{_OWN_HOSTS_FOR_JAVA}</nonProxyHosts></proxy>"
    for scheme in ("http", "https")
)
HOME_FILES = {
    ".m2/settings.xml": f"<settings><localRepository>{CACHE}/maven</localRepository>"
    f"<proxies>{_MAVEN_PROXIES}</proxies></settings>\n",
    ".gitconfig": "[user]\nname = Mergeward\nemail = mergeward@localhost\n",
}
