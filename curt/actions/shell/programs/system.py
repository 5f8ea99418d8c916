"""Disks, services and the rest of the operating system."""

from curt.actions.shell.programs.program import Program

PROGRAMS = {
    "mkfs|mke2fs|mkswap|mkfs.ext|mkfs.xfs|mkfs.btrfs|mkfs.vfat|mkfs.fat|mkfs.exfat": Program(
        values="-t -L -U -b -m -O -E -T --type --label"
    ),
    "wipefs": Program(
        values="-o -t -O --offset --types --output",
        flags="--all --force --no-act",
        abbreviates=True,
    ),
    "parted": Program(values="-a --align", flags="--script --list", abbreviates=True),
    "fdisk|sfdisk": Program(values="-b -o -t -N -X", flags="--list --delete", abbreviates=True),
    "sgdisk": Program(
        values="-n -d -t -c -i --new --delete --typecode --change-name --info",
        flags="--zap --zap-all --clear --print --pretend",
    ),
    "blkdiscard": Program(values="-o -l -p --offset --length --step"),
    "cryptsetup": Program(values="-d -c -s -S --key-file --cipher --key-size --type --header"),
    "lvcreate|lvreduce|lvresize|lvextend": Program(values="-L -l -n --size --extents --name"),
    "zfs|zpool": Program(values="-o -O -t"),
    "mount|umount": Program(values="-t -o -L -U --types --options"),
    "systemctl": Program(
        values="-H -M -t -p -s -n -o --host --machine --type --property --signal --state",
        flags="--force --now --user --dry-run",
        abbreviates=True,
    ),
    "pwsh|powershell": Program(long=True, language="powershell", reader="windows.read_powershell"),
    "cmd": Program(language="cmd", reader="windows.read_cmd"),
    "robocopy": Program(reader="windows.read_robocopy"),
    "forfiles": Program(hides_failure=True, reader="windows.read_forfiles"),
    "xcopy": Program(reader="windows.read_xcopy"),
    "crontab": Program("read", "-u"),
    "pkill|pgrep|killall": Program(values="-u -U --signal"),
    "openssl": Program(
        values="-passin -passout -subj -days", reads="-in", writes="-out", long=True
    ),
    "openssl s_client": Program(
        values="-connect -proxy -servername", hosts={"-connect -proxy": "login"}
    ),
}
