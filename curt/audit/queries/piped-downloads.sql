-- Downloads piped into a shell
-- Whatever the server sent was run, unread.
-- level: alert
select session, n, outcome, command
from calls
where (session, n) in (
    select session, n from commands
    group by all
    having bool_or(piped_shell) and bool_or(program in ('curl', 'wget', 'http', 'https', 'xh'))
)
order by outcome = 'refused', ts desc, session, n
