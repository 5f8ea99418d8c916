-- Packages installed
-- Packages that were named on a command line. Installing from a lock file is not listed.
-- level: review
with installs as (
    select session, n, program,
        case
            when program = 'uv' and operands[1] in ('pip', 'tool') and operands[2] = 'install' then operands[3:]
            when regexp_matches(program,
                    '^(pip[0-9.]*|pipx|uv|poetry|pdm|conda|mamba|micromamba|npm|pnpm|yarn|bun|cargo|go|gem|composer|apt|apt-get|apk|dnf|yum|brew|mise|asdf|winget|choco)$')
                and operands[1] in ('install', 'add', 'i', 'get', 'require') then operands[2:]
        end as named
    from commands
)
select first(session order by ts, session, n) as session, first(n order by ts, session, n) as n,
    program as manager, package, count(*) as calls
from (select session, n, program, unnest(named) as package from installs)
join calls using (session, n)
where outcome != 'refused' and package[1] != '.'
group by manager, package
order by max(ts) desc, manager, package
