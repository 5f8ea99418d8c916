"""What `recommended` excuses as a local test, and the near misses that it must not."""

import pytest

import curt
from tests.helpers import PROJECT

# A local test, and the same command aimed at something that matters.
PAIRS = [
    ("psql shop_test -c 'TRUNCATE orders'", "psql shop -c 'TRUNCATE orders_test'"),
    ("psql -d shop_test -c 'DELETE FROM orders'", "psql -d latest -c 'DELETE FROM orders'"),
    ("psql -c 'DROP DATABASE shop_test'", "psql -d shop_test -c 'DROP DATABASE shop'"),
    ("dropdb -h localhost shop_test", "dropdb -h db.example.com shop_test"),
    ("sudo -u postgres dropdb shop_test", "ssh db sudo -u postgres dropdb shop_test"),
    ("sqlite3 :memory: 'DROP TABLE a'", "sqlite3 shop.db \"UPDATE a SET b = ':memory:'\""),
    ("RAILS_ENV=test rails db:drop", "RAILS_ENV=test prisma migrate reset"),
    (
        "DATABASE_URL=sqlite:///:memory: sqlx database reset",
        "DATABASE_URL=sqlite:///:memory: npm publish",
    ),
    ("helm -n test uninstall shop", "helm -n test uninstall shop -n shop"),
    ("DB_DATABASE=shop_test php artisan db:wipe", "php artisan db:wipe --env=testing"),
    ("DATABASE_URL=file:test.db prisma migrate reset", "DATABASE_URL=file:test.db mix ecto.drop"),
    ("RAILS_ENV=test rake db:reset", "NODE_ENV=test npx knex migrate:rollback --all"),
    ("MIX_ENV=test mix ecto.reset", "MIX_ENV=test DATABASE_URL=$PROD_URL mix ecto.reset"),
    ("env-cmd -f .env.test prisma migrate reset", "dotenv -e .env.test -- prisma migrate reset"),
    ("docker exec test-cache redis-cli FLUSHALL", "docker exec cache redis-cli -a test FLUSHALL"),
    ("docker compose -p shop-test down -v", "docker compose -p shop-test -f prod.yml down -v"),
    ("docker volume rm test_a test_b", "docker volume rm test_a shop_b"),
    ("kubectl -n e2e delete pvc --all", "kubectl -n e2e delete pvc --all -A"),
    ("kubectl --context kind-a delete ns e2e", "kubectl --context staging delete ns e2e"),
    ("kubectl --context k3d-a exec db -- dropdb shop", "kubectl exec db -- dropdb shop_test"),
    ("awslocal s3 rb s3://test", "aws s3 rb s3://test"),
    ("docker push localhost:5000/shop:latest", "docker push acme/test:latest"),
]


@pytest.fixture(scope="module")
def recommended():
    return curt.load_policy("recommended")


@pytest.mark.parametrize(("local", "real"), PAIRS)
def test_only_the_local_test_goes_unasked(recommended, local, real):
    def decision(command):
        return curt.Gate(recommended, PROJECT).call("1", "Bash", {"command": command}).action

    assert (decision(local), decision(real)) == ("allow", "ask")
