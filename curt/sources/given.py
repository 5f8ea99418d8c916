# MOVED  # ruff: noqa
from curt.sources.selection import GivenSession as GivenSession
from curt.sources.selection import GivenSessions as GivenSessions
from curt.sources.selection import session_from as session_from
from curt.sources.selection import sessions_from as sessions_from
