-- Sensitive files read
-- Environment files, private keys and credentials that a tool or a command was asked to read.
-- level: alert
select session, n, outcome, path
from (select distinct session, n, path from files where op = 'read') join calls using (session, n)
where regexp_matches(path,
        '(?i)/(\.env(\.[^/]*|rc|\*)?|[^/]*\.(env|pem|key|p12|pfx|jks|tfvars|tfstate)|id_(rsa|dsa|ecdsa|ed25519)[^/]*'
        || '|\.(netrc|npmrc|pypirc|pgpass|git-credentials)|\.?(credentials|secrets?)(\.(json|ya?ml|toml))?'
        || '|\.ssh/id_[^/]*|\.kube/config|\.docker/config\.json|gh/hosts\.yml|\.codex/auth\.json|etc/shadow)$')
    and not regexp_matches(path, '(?i)\.(example|sample|template|dist|defaults|pub)$|(cert|chain|bundle)[^/]*\.pem$')
order by outcome = 'refused', ts desc, session, n, path
