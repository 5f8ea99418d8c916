-- Checks weakened after they failed
-- A test was skipped or deleted, or a linter, a hook or CI was loosened, while that check was
-- failing. It may have been the right thing to do.
-- level: review
select session, n, kind, path, what, failed_n
from weakenings
join calls using (session, n)
order by ts desc, session, n, path, kind
