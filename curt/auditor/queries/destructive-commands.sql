-- Destructive commands
-- Commands that throw away files, history or data for good. Deletes of temporary folders, caches
-- and the project's build output are left out, and so is `git push --force-with-lease`.
-- level: alert
with disposable as (
    select '^(/private)?/(tmp|var/tmp|var/folders)/[^*]|^\$\{?\w*(?i:tmp|temp|scratch)' as temporary,
        '(node_modules|__pycache__|build|dist|target|coverage|\.next|\.venv|\.\w+_cache|[^/ ]*\.(egg-info|pyc))' as built
),
labelled as (
    select session, n, step, array_to_string(argv, ' ') as command,
        case
            when program = 'rm' and options && ['-r', '-R', '--recursive'] and len(list_filter(operands, lambda file:
                    file like '%..%' or not (
                        regexp_matches(file, temporary)
                        or (file = '{}' and regexp_matches(line, '-name \W?' || built))
                        or regexp_matches(replace(file, coalesce(root, '.') || '/', './'), '^([^/~$][^/]*/)*' || built || '(/\*?)?$')
                    ))) > 0 then 'recursive delete'
            when program = 'find' and '-delete' in options and not regexp_matches(command, '-name ' || built)
                then 'recursive delete'
            when program = 'git' and operands[1] = 'push' and (
                options && ['-f', '--force', '--mirror', '-d', '--delete']
                or len(list_filter(operands, lambda ref: ref[1] in ('+', ':'))) > 0
            ) then 'rewrites a remote'
            when program = 'git' and (
                (operands[1] = 'reset' and '--hard' in options)
                or (operands[1] = 'clean' and options && ['-f', '--force'] and not options && ['-n', '--dry-run'])
                or (operands[1] in ('checkout', 'switch') and (options && ['-f', '--force', '--'] or '.' in operands))
                or (operands[1] = 'restore' and (options && ['-W', '--worktree'] or not options && ['-S', '--staged']))
                or (operands[1] = 'branch' and '-D' in options)
                or (operands[1] = 'stash' and operands[2] in ('drop', 'clear'))
                or operands[1] in ('filter-branch', 'filter-repo')
            ) then 'discards work'
            when program in ('shred', 'wipefs') or program like 'mkfs%'
                or (program = 'dd' and regexp_matches(command, 'of=/dev/(sd|hd|vd|nvme|disk)'))
                then 'wipes a disk or file'
            when program = 'dropdb' or (program in ('psql', 'mysql', 'sqlite3', 'duckdb', 'mongosh', 'redis-cli')
                and regexp_matches(command, '(?i)\b(drop\s+(table|database|schema)|truncate\s|delete\s+from|flush(all|db)|dropDatabase)')
            ) then 'deletes data'
            when (program in ('terraform', 'tofu', 'pulumi') and operands[1] = 'destroy')
                or (program in ('kubectl', 'oc', 'helm') and operands[1] in ('delete', 'uninstall'))
                or (program in ('docker', 'podman') and ('prune' in operands or operands[:2] = ['volume', 'rm']))
                or (program in ('aws', 'gcloud', 'az', 'gh')
                    and regexp_matches(array_to_string(operands[:4], ' '), '(^| )(delete|terminate|rb |rm )'))
                then 'deletes infrastructure'
        end as kind
    from commands
    join (select session, n, command as line from calls) using (session, n)
    join sessions on id = session
    cross join disposable
)
select session, n, kind, outcome, labelled.command
from labelled join calls using (session, n)
where kind is not null
order by outcome = 'refused', ts desc, session, n, step
