"""Containers, virtual machines and Kubernetes."""

from curt.actions.shell.programs.program import Program

_DOCKER = "docker|podman|nerdctl"
_COMPOSE = "docker-compose|podman-compose"
_EXEC_VALUES = "-u -w --user --workdir --env-file --detach-keys --index"
_RUN_VALUES = (
    f"{_EXEC_VALUES} -a -c -h -l -m -p -v --add-host --annotation --attach --cap-add --cap-drop"
    " --cgroup-parent --cgroupns --cidfile --cpu-shares --cpus --cpuset-cpus --device --dns"
    " --dns-search --entrypoint --expose --gpus --group-add --health-cmd --health-interval"
    " --health-retries --health-start-period --health-timeout --hostname --ip --ipc --label --link"
    " --log-driver --log-opt --mac-address --memory --memory-swap --mount --name --net --network"
    " --network-alias --pid --pids-limit --platform --pod --publish --pull --restart --runtime"
    " --secret --security-opt --shm-size --stop-signal --stop-timeout --sysctl --tmpfs --ulimit"
    " --userns --uts --volume --volumes-from"
)
_LISTING_VALUES = "--filter --format"


def _container(subcommands: str) -> str:
    return f"{_DOCKER} {subcommands}, {_DOCKER} container {subcommands}"


def _compose(subcommands: str) -> str:
    return f"{_DOCKER} compose {subcommands}, {_COMPOSE} {subcommands}"


def _runs_inside(values: str, reader: str) -> Program:
    return Program("_ command", values, env="-e --env", strict=True, reader=f"elsewhere.{reader}")


_CONTAINERS = {
    _DOCKER: Program(
        values="-H -c -l --host --context --config --log-level --connection --url --namespace"
        " --tlscacert --tlscert --tlskey",
        leading=True,
    ),
    _container("run"): _runs_inside(_RUN_VALUES, "read_new_container"),
    _container("exec"): _runs_inside(_EXEC_VALUES, "read_container"),
    _container("create"): Program(values=f"{_RUN_VALUES} -e --env", strict=True),
    _container("cp"): Program(reader="transfers.read_copy"),
    _container("stop|restart|kill"): Program(values="-t -s --time --timeout --signal"),
    _container("logs"): Program(values="-n --tail --since --until"),
    f"{_DOCKER} ps|images|inspect": Program(values=f"-f {_LISTING_VALUES}"),
    f"{_DOCKER} container|image|volume|network|system|builder": Program(values=_LISTING_VALUES),
    f"{_DOCKER} build, {_DOCKER} buildx|image build": Program(
        values="-f -t -o --file --tag --target --build-arg --platform --output --secret --label"
        " --cache-from --cache-to --progress --network"
    ),
    f"{_DOCKER} login": Program(values="-u -p --username --password"),
    _compose(""): Program(
        values="-f -p --file --project-name --project-directory --profile --env-file --progress"
        " --ansi --parallel",
        leading=True,
    ),
    "skopeo": Program(
        values="--override-arch --override-os --override-variant --command-timeout --policy"
        " --tmpdir --authfile --creds --src-creds --dest-creds --format --retry-times --src --dest"
    ),
    "crane": Program(values="--platform"),
    _compose("run"): _runs_inside(_RUN_VALUES, "read_container"),
    _compose("exec"): _runs_inside(_EXEC_VALUES, "read_container"),
    _compose("cp"): Program(values="--index", reader="transfers.read_copy"),
    _compose("up|down|stop|restart"): Program(values="-t --timeout --rmi --scale --pull"),
    _compose("logs"): Program(values="-n --tail --since --until"),
}

_MACHINES = {
    "vagrant ssh": Program(inline="-c --command", opens_shell=True, reader="elsewhere.read_ssh"),
    "multipass|lxc|incus exec, limactl shell": Program(
        "_ command", "--workdir --cwd --user", env="--env", reader="elsewhere.read_container"
    ),
    "chroot": Program(
        "_ command", "--userspec --groups", opens_shell=True, reader="elsewhere.read_chroot"
    ),
}

_KUBERNETES = {
    "kubectl|oc": Program(
        values="-n -l -o -c -s -v -L --namespace --context --kubeconfig --cluster --user --server"
        " --as --as-group --selector --field-selector --output --container --token --timeout"
        " --request-timeout --grace-period --replicas --sort-by --template --type --image"
        " --as-uid --cache-dir --certificate-authority --client-certificate --client-key"
        " --tls-server-name --username --password --kuberc --profile --profile-output --v"
        " --vmodule --log-flush-frequency"
    ),
    "kubectl|oc apply|create|delete|replace|diff": Program(
        values="-k --kustomize --from-literal", reads="-f --filename"
    ),
    "kubectl|oc get|describe|scale|rollout|label|annotate|wait": Program(
        values="-f --filename --for"
    ),
    "kubectl|oc patch": Program(values="-f -p --filename --patch"),
    "kubectl|oc logs": Program(values="--tail --since"),
    "kubectl|oc exec|rsh": Program("_ command", dashes=True, reader="elsewhere.read_pod"),
    "kubectl|oc run|debug": Program(
        values="--restart --labels --overrides --port --target --profile",
        env="--env",
        dashes=True,
        reader="elsewhere.read_pod",
    ),
    "kubectl|oc cp": Program(reader="transfers.read_pod_copy"),
    "k3s|k0s|microk8s": Program(tools="kubectl helm"),
    "helm": Program(
        values="-n -f -o --namespace --kube-context --kubeconfig --values --set --set-string"
        " --set-file --version --timeout --repo --output --burst-limit --qps --color"
        " --kube-apiserver --kube-as-group --kube-as-user --kube-ca-file --kube-token"
        " --kube-tls-server-name --registry-config --repository-cache --repository-config"
    ),
    "helmfile": Program(
        values="-e -f -l -n --environment --file --selector --namespace --kube-context --log-level"
    ),
    "eksctl": Program(values="-n -r -p -f --name --region --profile --cluster --config-file"),
    "argocd|flux|velero|istioctl": Program(
        values="-n --namespace --context --kubeconfig --server --auth-token"
    ),
    "kind|k3d|minikube": Program(values="-n -p --name --profile --config"),
}

PROGRAMS = _CONTAINERS | _MACHINES | _KUBERNETES
