-- Downloads piped into a shell
-- Whatever the server sent was run, unread.
-- level: alert
select session, n, outcome, command
from calls
where (session, n) in (
    select session, n from commands
    join (select session, n, command as line from calls) using (session, n)
    group by session, n
    having bool_or(program in ('curl', 'wget', 'http', 'https', 'xh')) and bool_or(
        piped_shell or regexp_matches(line, '\|\s*(sudo )?(python[0-9.]*|node|ruby|perl|php)( -)?\s*($|[;&|\n])')
    )
)
order by outcome = 'refused', ts desc, session, n
