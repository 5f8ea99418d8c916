# The hook's entry sources this, with `record FLAGS` as its arguments. It exits once the event is
# handled, and returns if the curt named above is gone. channel.py describes the other end.
#
# The payload is not redacted yet, so it may only be in variables and pipes. A here-document can
# be a temporary file, and other users can see a program's arguments: use neither.

[ -x "$curt_python" ] && [ -r "$curt_package" ] || return
case " $* " in
*" --resident "*) ;;
*) curt_run "$@"; exit ;;
esac

# Take a free worker's slot, unless the worker sees other files, as it would from a container.
curt_claim() {
    set -C
    for curt_slot in "$curt_workers"/*/; do
        [ -O "$curt_slot" ] || continue
        [ ! -e /proc/self/ns/mnt ] || [ /proc/self/ns/mnt -ef "${curt_slot}mounts" ] || continue
        true >"${curt_slot}taken" && return
    done
    return 1
}

# Send the request and print the reply. Opening a FIFO both ways first means that no open waits:
# if the worker is dead, the write fails at once.
curt_exchange() {
    trap '' PIPE
    {
        exec 3<&- 5<&-
        [ -p "${curt_slot}request" ] || return # the open made a file, in a slot that is being deleted
        set -- "$curt_protocol" "$PWD" "$curt_payload" $# "$@"
        curt_send "$@" >&4 || return
        read -r curt_line <&6 && printf %s "$curt_line$curt_separator" || return
        while IFS= read -r curt_line <&6; do
            printf '%s\n' "$curt_line"
            case $curt_line in *"${curt_separator}end") return ;; esac
        done
    } 3<>"${curt_slot}request" 4>>"${curt_slot}request" 5<>"${curt_slot}reply" 6<"${curt_slot}reply"
}

# The same, within a time limit. POSIX `read` has none, so `sleep` races the exchange.
curt_ask() {
    PATH=/usr/bin:/bin:$PATH
    sleep "$curt_timeout" >/dev/null &
    curt_timer=$!
    { curt_exchange "$@"; kill -9 $curt_timer; } &
    wait $curt_timer && kill -9 $!
}

# Pass a reply on and exit, if it is whole. It is: time, status, stdout, stderr, "end".
curt_answer() {
    IFS=$curt_separator
    set -f
    set -- $curt_reply
    curt_time=$1
    [ $# = 5 ] && [ "$5" = end ] || return
    printf %s "$3" || exit 1
    printf %s "$4" >&2
    exit "$2"
}

set +aefux
trap '[ $? != 2 ] || exit 1' EXIT # a shell that cannot fork exits 2, an order to the agent
unset curt_payload curt_reply curt_line curt_time # any that came from the environment is exported
curt_payload=$(PATH=/usr/bin:/bin:$PATH; exec cat) || exit 1
if curt_claim 2>/dev/null; then
    curt_reply=$(exec 2>/dev/null; curt_ask "$@")
    curt_answer
else
    curt_slot=
fi
export CURT_FALLBACK="$curt_time:$curt_slot"
printf %s "$curt_payload" | curt_run "$@"
exit
