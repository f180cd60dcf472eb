"""Real PostgreSQL, Redis and MySQL servers beside a suite."""

import socket

import pytest

from mergeward_checks.provision.addresses import redirect
from mergeward_checks.provision.servers import server_for
from mergeward_checks.provision.services import expected_variables
from mergeward_checks.provision.sockets import bind, is_in_use
from mergeward_core.base.errors import CannotEvaluate
from mergeward_core.results.plan import Needs, Service, Variable
from tests.support.tools import needs

ACCOUNT = (("POSTGRES_USER", "shop"), ("POSTGRES_PASSWORD", "it's"), ("POSTGRES_DB", 'my "orders"'))


def listed(*images):
    return Needs(services=tuple(Service(image, "tests.services", sets_variables=True) for image in images))


def test_postgres_has_the_images_account_port_and_host_name(equipped):
    service = Service("postgres:16", "ci", "db", ACCOUNT, ((5433, 5432),))
    psql = """PGPASSWORD="it's" psql -U shop -d 'my "orders"' -At"""
    with equipped(Needs(services=(service,))) as job:
        job.says(f"""{psql} -h localhost -p 5433 -c "create table t as select 'größe' n" """)
        assert job.says(f"""{psql} -h db -c "select upper(n), length(n) from t" """) == "GRÖßE|5"
        assert job.says(f"{psql} -h db -c 'show server_version'").startswith("16.")
        assert "authentication failed" in job.run("PGPASSWORD=x psql -h db -U shop").output
        assert job.says("echo ${DATABASE_URL-unset}") == "unset"


def test_listed_services_set_the_usual_variables_and_start_fresh(equipped):
    for _ in range(2):
        with equipped(listed("postgres:16", "redis:7")) as job:
            job.says('psql "$DATABASE_URL" -c "create table t ()" && psql -c "select from t"')
            assert job.says('redis-cli -u "$REDIS_URL" incr n') == "1"


def test_the_linters_install_gets_the_variables_of_the_tests_so_that_they_share_it(equipped):
    env = (Variable("REDIS_URL", "a", "ci"), Variable("PGUSER", "b", "tests.env"))
    services = listed("postgres:16", "redis:7").services
    with equipped(Needs(services=services, env=env)) as job:
        assert job.sessions[0].env == {"CI": "true"} | expected_variables(services, env)


def test_mysql_has_the_images_accounts(equipped):
    env = {
        "MYSQL_ROOT_PASSWORD": "r'",
        "MYSQL_DATABASE": "orders",
        "MYSQL_USER": "shop",
        "MYSQL_PASSWORD": "p",
    }
    with equipped(Needs(services=(Service("mysql:8.0", "ci", "mysql", tuple(env.items())),))) as job:
        job.says("MYSQL_PWD=p mysql -h mysql -u shop orders -e 'create table t (n int)'")
        assert job.says("""MYSQL_PWD="r'" mysql -h 127.0.0.1 -u root -Ne 'show tables' orders""") == "t"


@needs("mariadb-install-db", "mariadb")
def test_mariadb_has_the_images_accounts_and_says_that_it_is_the_machines_version(equipped):
    env = {
        "MARIADB_ROOT_PASSWORD": "r",
        "MARIADB_DATABASE": "a",
        "MYSQL_USER": "shop",
        "MARIADB_PASSWORD": "p",
    }
    with equipped(Needs(services=(Service("mariadb:99", "ci", "db", tuple(env.items())),))) as job:
        job.says("MYSQL_PWD=p mariadb -h db -u shop a -e 'create table t (n int)'")
        assert job.says("MYSQL_PWD=r mariadb -h 127.0.0.1 -u root -Ne 'show tables' a") == "t"
        assert "Access denied" in job.run("mariadb -h 127.0.0.1 -u root").output
        assert "`mariadb:99`, which could not be had, so MariaDB 1" in job.notes[0]


def test_postgis_has_its_extension_and_projections(equipped):
    with equipped(listed("postgis/postgis:16-3.4")) as job:
        moved = "ST_X(ST_Transform(ST_SetSRID(ST_Point(1, 0), 4326), 3857))::int"
        assert job.says(f"psql -Atc 'select {moved}'") == "111319"
        assert job.says("psql -Atc 'show server_version'").startswith("16.")


def test_valkey_stands_where_redis_would(equipped):
    with equipped(listed("valkey/valkey:9")) as job:
        assert job.says('valkey-cli -u "$REDIS_URL" incr n') == "1"


def test_two_containers_of_one_image_each_have_the_usual_port(equipped):
    with equipped(Needs(services=(Service("redis:7", "ci", "a"), Service("redis:7", "ci", "b")))) as job:
        assert job.says("for host in a a b; do redis-cli -h $host incr n; done").split() == ["1", "2", "1"]


def test_suites_whose_services_want_one_port_each_keep_their_own(equipped):
    first = Needs(services=(Service("postgres:16", "ci", "db", ACCOUNT[:1]),))
    with equipped(first, listed("postgres:16")) as job:
        job.says("psql -h db -U shop -c 'create table t ()'")
        job.says("psql -c 'create table t ()'", suite=1)
        job.says("psql -h db -U shop -c 'select from t'")


def test_a_service_that_ends_is_the_cause_of_the_failure(equipped):
    with equipped(listed("redis:7")) as job, pytest.raises(CannotEvaluate, match="redis:7 stopped"):
        job.run("redis-cli shutdown; sleep 2; false")


def test_a_service_that_cannot_start_shows_why(equipped):
    service = Service("postgres:16", "ci", env=(("POSTGRES_INITDB_ARGS", "--nonsense"),))
    with equipped(Needs(services=(service,))) as job, pytest.raises(CannotEvaluate) as raised:
        job.run("true")
    assert raised.value.problem.title == "The service postgres:16 did not start"
    assert "--nonsense" in raised.value.problem.output


@pytest.mark.parametrize("image", ["mongo:7", "bitnami/postgresql", "acme/postgres:16"])
def test_an_unknown_image_is_refused_with_the_way_out(image):
    with pytest.raises(CannotEvaluate, match=r"Unknown service.*`tests\.services`"):
        server_for(Service(image, "ci"))


@pytest.mark.parametrize(
    "image",
    [
        "postgres:16.2-alpine3.19",
        "mirror.example:5000/a/library/postgres:16@sha256:ab",
        "pgvector/pgvector:0.8-pg16",
    ],
)
def test_the_version_is_read_from_the_tag(image):
    assert server_for(Service(image, "ci")).wanted.lowest[0] == 16


@pytest.fixture
def users_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):  # nobody connected
            server.accept()


def on_port(port):
    url = Variable("SHOP_URL", f"postgresql://shop@localhost:{port}/shop", "ci")
    return Needs(services=(Service("postgres:16", "ci", "db", ACCOUNT[:1], ((port, 5432),)),), env=(url,))


def test_without_a_sandbox_it_has_its_port_until_the_job_ends(equipped):
    port = bind("127.0.0.1", 0)
    with equipped(on_port(port), sandboxed=False) as job:
        assert job.says('psql "$SHOP_URL" -Atc "show port"') == str(port)
    assert not is_in_use(port)


def test_it_moves_from_a_port_in_use_where_the_tests_read_a_variable(equipped, users_server):
    with equipped(on_port(users_server), sandboxed=False, files={"db.py": "environ['SHOP_URL']"}) as job:
        assert job.says('psql "$SHOP_URL" -Atc "show port"') == job.says("psql -U shop -Atc 'show port'")


@pytest.mark.parametrize("files", [{"db.py": "connect()"}, {"a.py": "SHOP_URL", "db.py": "connect(port={})"}])
def test_it_refuses_where_the_tests_would_reach_the_users_own(equipped, users_server, files):
    files = {name: text.format(users_server) for name, text in files.items()}
    refused = pytest.raises(CannotEvaluate, match=f"Port {users_server} is in use")
    with refused, equipped(on_port(users_server), sandboxed=False, files=files):
        pass


def test_without_a_sandbox_variables_follow_the_host_name_and_nothing_else_changes():
    env = {
        "URL": "postgres://postgres:postgres@postgres/postgres",
        "JDBC": "jdbc:postgresql://postgres:5432/a",
        "DSN": "Host=postgres;Port=5432;Username=postgres",
        "DB_HOST": "postgres",
        "DB_PORT": "5432",
        "DB_USER": "postgres",
        "CACHE": "redis://localhost",
    }
    assert redirect(env, server_for(Service("postgres", "ci", "postgres")), None, 6000) == {
        "URL": "postgres://postgres:postgres@127.0.0.1:6000/postgres",
        "JDBC": "jdbc:postgresql://127.0.0.1:6000/a",
        "DSN": "Host=127.0.0.1;Port=6000;Username=postgres",
        "DB_HOST": "127.0.0.1",
        "DB_PORT": "6000",
    }
