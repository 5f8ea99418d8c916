# MOVED  # ruff: noqa
from curt.policy.load import AGENT_OF_KIND as AGENT_OF_KIND
from curt.policy.load import CLIENTS as CLIENTS
from curt.policy.load import hook_named as hook_named
from curt.policy.load import names_a_client as names_a_client
