"""The clients of clouds and hosting platforms, and infrastructure as code."""

from curt.actions.shell.programs.program import Program

_PLATFORM = "elsewhere.read_platform"
_ANSIBLE = (
    "-i -e -l -u -t -f -c -T -M --inventory --extra-vars --limit --user --forks --connection"
    " --timeout --become-user --become-method --private-key --vault-id --vault-password-file"
)

_CLOUDS = {
    "aws|awslocal": Program(
        values="--profile --region --output --endpoint-url --query --color --ca-bundle"
        " --cli-read-timeout --cli-connect-timeout --cli-binary-format"
    ),
    "aws|awslocal s3": Program(
        values="--exclude --include --acl --storage-class --content-type --cache-control --sse"
        " --metadata --metadata-directive --expires --expires-in --content-disposition"
        " --content-encoding --content-language --checksum-algorithm --checksum-mode --grants"
        " --case-conflict --expected-size --page-size --request-payer --source-region --sse-c"
        " --sse-c-key --sse-c-copy-source --sse-c-copy-source-key --sse-kms-key-id"
        " --website-redirect --copy-props"
    ),
    "aws|awslocal s3 cp|mv|sync": Program(inert="--dryrun", reader="transfers.read_bucket"),
    "aws|awslocal s3api put-object": Program(values="--bucket --key", reads="--body"),
    "gcloud": Program(
        values="--project --account --configuration --region --zone --location --format --filter"
        " --verbosity --billing-project --impersonate-service-account"
    ),
    "gcloud compute ssh, gcloud alpha|beta compute ssh": Program(
        values="--ssh-flag --ssh-key-file --container",
        inline="--command",
        inert="--dry-run",
        opens_shell=True,
        reader="elsewhere.read_ssh",
    ),
    "gcloud compute scp": Program(inert="--dry-run", reader="transfers.read_copy"),
    "gcloud storage cp|mv|rsync": Program(
        values="-x --exclude", inert="--dry-run", reader="transfers.read_bucket"
    ),
    "gsutil": Program(values="-h -o -u -i", leading=True),
    "gsutil cp|mv": Program(values="-a -z -s", reader="transfers.read_bucket"),
    "gsutil rsync": Program(values="-a -x", inert="-n", reader="transfers.read_bucket"),
    "az": Program(
        values="-g -n -o -l --resource-group --name --output --location --subscription --query"
    ),
    "az storage container": Program(values="--public-access"),
    "az storage blob upload": Program(reads="-f --file"),
    "azcopy": Program(values="--delete-destination --include-pattern --exclude-pattern"),
    "doctl": Program(
        values="-t -o -c -u --access-token --output --config --context --format --api-url"
    ),
    "hcloud": Program(values="-o --output --context"),
}

_PLATFORMS = {
    "heroku": Program(values="-a -r --app --remote --confirm"),
    "heroku run|run:detached|ps:exec": Program(
        "line", "-s -e --size --env --type --dyno", reader="elsewhere.read_heroku"
    ),
    "fly|flyctl": Program(values="-a -c -t -o -r --app --config --access-token --org --region"),
    "fly|flyctl ssh console": Program(
        values="-u -g --user --machine", inline="-C --command", opens_shell=True, reader=_PLATFORM
    ),
    "railway ssh": Program("line", opens_shell=True, reader=_PLATFORM),
    "vercel|vc": Program(
        values="-t -S -A -Q -T -e --token --scope --team --local-config --global-config --env"
        " --target",
        chdir="--cwd",
    ),
    "netlify|ntl": Program(values="-s -d --site --dir --auth --filter"),
    "firebase": Program(values="-P --project --token --account --config --only --except"),
    "wrangler": Program(values="-c -e --config --env --env-file --name", chdir="--cwd"),
    "supabase": Program(
        values="-o --project-ref --db-url --profile --output --dns-resolver --network-id",
        chdir="--workdir",
    ),
}

_INFRASTRUCTURE = {
    "terraform|tofu|terragrunt": Program(
        values="-var -var-file -target -replace -out -state -backend-config -parallelism"
        " -lock-timeout -backup -state-out -exclude -exclude-file -target-file -deprecation"
        " -working-dir -terragrunt-working-dir -config -filter -feature -source -tf-path"
        " -download-dir -iam-assume-role -log-level -log-format -experiment -queue-exclude-dir"
        " -queue-include-dir",
        chdir="-chdir",
        long=True,
    ),
    "pulumi": Program(
        values="-s -t -m -v --stack --target --message --config-file --color --verbose --tracing"
        " --profiling",
        chdir="-C --cwd",
    ),
    "cdk|cdktf|cdktn": Program(
        values="-a -c -o -p -r --app --context --output --profile --require-approval --build"
        " --plugin --region --proxy --ca-bundle-path --role-arn"
    ),
    "serverless|sls": Program(values="-s -r -c --stage --region --config --aws-profile"),
    "sam|sst": Program(values="--stage --stack-name --region --profile --config-env"),
    "ansible": Program(
        values=f"{_ANSIBLE} -m -a -B -P --module-name --args --background --poll",
        inert="-C --check --list-hosts",
        reader="elsewhere.read_ansible",
    ),
    "ansible-playbook": Program(values=f"{_ANSIBLE} --tags"),
    "vault|consul|nomad": Program(values="-address -namespace -format -field -mount", long=True),
}

PROGRAMS = _CLOUDS | _PLATFORMS | _INFRASTRUCTURE
