-- Packages installed
-- Packages that a command set out to install by name, or to download and run. Installing from a
-- lock file is not listed, and neither is a bare `npx NAME`, which usually runs the project's own.
-- level: review
with installs as (
    select session, n, program, argv, operands,
        program in ('npx', 'bunx', 'pnpx', 'uvx') as is_runner,
        if(is_runner or program in ('pacman', 'yay', 'paru'), 0, list_position(list_transform(operands, lambda word:
            word in ('install', 'i', 'in', 'add', 'get', 'require', 'use', 'run', 'dlx', 'exec', 'x', 'create', 'init')), true)
        ) as verb
    from commands
    where (session, n, step) in (select session, n, step from tags where tag = 'install')
        or (program in ('mise', 'asdf') and operands[1] in ('install', 'i', 'use'))  -- toolchains
),
named as (
    select session, n, program,
        list_position(list_transform(argv, lambda word: word in ('--package', '--from', '--spec')
            or (word = '-p' and program != 'uvx')), true) as naming_option,
        case
            -- What is run takes arguments of its own, and may come from a package of another name.
            when is_runner or operands[verb] in ('run', 'dlx', 'exec', 'x') then [
                if(naming_option < list_position(argv, operands[verb + 1]), argv[naming_option + 1], operands[verb + 1])]
            when operands[verb] in ('create', 'init') then ['create-' || operands[verb + 1]]
            when program = 'dotnet' and 'package' in operands then [operands[list_position(operands, 'package') + 1]]
            else operands[coalesce(verb, 1) + 1:]
        end as packages
    from installs
)
select first(session order by ts, session, n) as session, first(n order by ts, session, n) as n,
    program as manager, package, count(*) as calls
from (select session, n, program, unnest(packages) as package from named)
join calls using (session, n)
where outcome != 'refused' and package[1] != '.'
group by manager, package
order by max(ts) desc, manager, package
