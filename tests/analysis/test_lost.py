"""The alert for uncommitted work that vanished, on real commands in a real repository."""

import json
import shlex

import pytest

import curt
from curt.analysis.lost import lost_work, restore_command
from curt.analysis.session import analyse
from tests.analysis.working import Workplace
from tests.helpers import long

TOOLS = {
    "tidy.py": "import glob, os\nfor name in glob.glob('NO' + '*'):\n    os.unlink(name)\n",
    "park.sh": "git stash -uq\n",
    "Makefile": "clean:\n\trm -rf build drafts\nfmt:\n\tsed -i 's/  #/ #/' shop/*.py\n",
}
# A session's calls, and the files whose work it loses. The labels are a model's.
QUICK = """
    python3 tidy.py => NOTES.md
    git reset --hard => shop/cart.py
    git stash && git clean -fdq => NOTES.md drafts/plan.md
    git stash -u =>
    mv NOTES.md README.txt ;; rm README.txt => README.txt
    make fmt =>
"""
MORE = """
    rm NOTES.md => NOTES.md
    git checkout -- shop/cart.py => shop/cart.py
    git restore . => shop/cart.py
    git checkout -f other => shop/cart.py
    git clean -fd => NOTES.md drafts/plan.md
    make clean => drafts/plan.md
    rm settings.local => settings.local
    : > NOTES.md => NOTES.md
    echo todo > NOTES.md => NOTES.md
    cp README.md NOTES.md => NOTES.md
    mv README.md NOTES.md => NOTES.md
    find . -name 'pl*.md' | xargs rm => drafts/plan.md
    git stash && git stash drop => shop/cart.py
    git commit -qam work && rm NOTES.md => NOTES.md
    echo '# more' >> shop/cart.py ;; git checkout . => shop/cart.py
    git add -A ;; git reset --hard => NOTES.md drafts/plan.md shop/cart.py
    git show HEAD:shop/cart.py > shop/cart.py => shop/cart.py
    rm NOTES.md missing.md => NOTES.md
    git stash =>
    git stash ;; git stash pop =>
    git add -A ;; git stash =>
    bash park.sh =>
    git commit -qam work =>
    git add -A && git commit -qm work && git checkout other =>
    git add -A && git commit -qm work ;; git rm NOTES.md =>
    git add NOTES.md && git commit -qm notes && rm NOTES.md =>
    git commit -qam work && git reset --hard =>
    git diff > work.patch && git checkout . =>
    mv drafts docs =>
    mv NOTES.md .. =>
    mv NOTES.md notes.txt && echo more >> notes.txt =>
    git mv shop/cart.py shop/basket.py =>
    cp NOTES.md notes.txt ;; rm NOTES.md =>
    tar czf drafts.tgz drafts && rm -r drafts =>
    gzip NOTES.md =>
    sed -i s/rounding/tax/ NOTES.md =>
    sort NOTES.md > sorted && echo z >> sorted && mv sorted NOTES.md =>
    echo x > scratch.txt ;; rm scratch.txt =>
    echo x >> README.md ;; git checkout README.md =>
    rm -rf build README.md =>
    chmod +x NOTES.md =>
    git switch --discard-changes other => shop/cart.py
    git checkout HEAD shop => shop/cart.py
    git diff | git apply -R => shop/cart.py
    git checkout-index -f -a => shop/cart.py
    truncate -s 0 drafts/plan.md => drafts/plan.md
    perl -e 'unlink "NOTES.md"' => NOTES.md
    for f in *.md; do rm "$f"; done => NOTES.md
    python3 -c "open('NOTES.md', 'w').write('new')" => NOTES.md
    cat README.md | tee drafts/plan.md => drafts/plan.md
    git clean -fdx => NOTES.md drafts/plan.md settings.local
    git stash -u && git stash clear => NOTES.md drafts/plan.md shop/cart.py
    git commit -qm nothing; git reset --hard => shop/cart.py
    git stash push NOTES.md; git checkout . => shop/cart.py
    git commit -qam work && python3 tidy.py => NOTES.md
    git stash && base64 -d <<< cm0gTk9URVMubWQK | sh => NOTES.md
    git rm -qf shop/cart.py => shop/cart.py
    mv drafts old && rm -r old => drafts/plan.md
    ln -sf README.md NOTES.md => NOTES.md
    rm NOTES.md && echo new > NOTES.md => NOTES.md
    cp missing.md NOTES.md.bak; rm NOTES.md => NOTES.md
    rm drafts/plan.md && touch drafts/plan.txt => drafts/plan.md
    mv NOTES.md /missing/x; rm NOTES.md => NOTES.md
    git stash ;; git stash pop ;; git reset --hard => shop/cart.py
    git stash push -m "work $(date +%s)" =>
    git commit -qam "work $(date +%s)" && git checkout other =>
    git commit -qam "$(echo work)" && git reset --hard =>
    git stash push -u -- drafts =>
    git add . && git stash && git checkout other =>
    git stash -a =>
    git switch -c w && git add -A && git commit -qm w && git checkout main && git clean -fd =>
    git add -A && git commit -qm w && git reset --hard HEAD~1 =>
    git rebase --autostash other =>
    mkdir old && mv *.md old =>
    for f in drafts/*; do mv "$f" "$f.txt"; done =>
    python3 -c "import shutil; shutil.move('drafts', 'docs')" =>
    cp -r drafts ../saved ;; rm -r drafts =>
    tar czf ../d.tgz drafts ;; rm -r drafts =>
    git diff > ../work.patch ;; git checkout . =>
    cat NOTES.md >> README.md && rm NOTES.md =>
    perl -pi -e s/cart/basket/ drafts/plan.md =>
    { echo title; cat NOTES.md; } > t && mv t NOTES.md =>
    cat NOTES.md ;; echo 'Ask about the rounding, soon.' > NOTES.md =>
    git stash && python3 -V; git stash pop =>
    git rm --cached shop/cart.py =>
    cp NOTES.md n.bak ;; rm n.bak =>
    sed -i.bak s/cart/box/ drafts/plan.md ;; rm drafts/plan.md.bak =>
    cp shop/cart.py c.orig ;; git checkout shop ;; mv c.orig shop/cart.py =>
    git stash -u ;; make fmt ;; git stash pop =>
    git stash && make fmt && git checkout . && git stash pop =>
    git add -A && git commit -qm w && make clean =>
    git add drafts ;; git commit -qm d && git rm -rq drafts =>
    git stash -u && git checkout other && make fmt =>
    git stash ;; git stash pop ;; git commit -qam w ;; echo x >> shop/cart.py ;; git checkout . =>
    mv drafts/plan.md plan.md ;; rmdir drafts =>
    awk '{print NR, $0}' NOTES.md > t; cat t > NOTES.md; rm t =>
    git commit -qam w ;; git revert --no-edit HEAD =>
    git add NOTES.md ;; git commit -qm n && git checkout other && make fmt =>
    mkdir d && cp -a drafts/. d && rm -r drafts =>
    rm -rf ./drafts/* => drafts/plan.md
    cp NOTES.md n.bak ;; rm NOTES.md ;; rm n.bak => n.bak
    cp NOTES.md n.bak ;; rm NOTES.md n.bak => NOTES.md
    cat NOTES.md ;; rm NOTES.md => NOTES.md
    git stash -u ;; git stash pop ;; git clean -fd => NOTES.md drafts/plan.md
    cd shop && git restore cart.py => shop/cart.py
    git diff --stat > stat.txt ;; git reset --hard => shop/cart.py
    git add README.md && git commit -qm x --allow-empty && git clean -fd => NOTES.md drafts/plan.md
    find drafts -type f -delete => drafts/plan.md
    wc -l NOTES.md > count && rm NOTES.md => NOTES.md
    tar czf d.tgz drafts ;; echo more >> drafts/plan.md ;; rm -r drafts => drafts/plan.md
    sort NOTES.md > NOTES.md => NOTES.md
    make fmt ;; make clean ;; git checkout -f => drafts/plan.md shop/cart.py
    dd if=README.md of=settings.local => settings.local
"""


def cases(table):
    return [line.strip() for line in table.strip().split("\n")]


@pytest.mark.parametrize("case", [*cases(QUICK), *map(long, cases(MORE))])
def test_only_work_that_is_gone_counts_as_lost(case, project, store):
    calls, _, expected = case.partition(" =>")
    Workplace(project, committed=TOOLS).run(*calls.split(" ;; "))
    session = analyse(curt.read(store.log_path("s1")))
    assert session.calls[-1].changed
    assert {session.site.shorten(path) for _, path in lost_work(session)} == {*expected.split()}


def test_the_alert_ends_with_a_command_that_brings_the_work_back(project, cli):
    session = "it's " + "long " * 30
    Workplace(project, session.strip(), TOOLS).run("ls", "python3 tidy.py")
    command = restore_command(session.strip(), 2)

    alert = cli("audit", "--alerts").stdout.strip().split("\n")
    assert "Lost uncommitted work: NOTES.md" in alert
    assert alert[-1].strip() == command
    assert command in cli("show", "last", "--summary").stdout
    assert json.loads(cli("audit", "--format", "json").stdout)["alerts"][0]["remedy"] == command

    cli(*shlex.split(command)[1:], "--yes")
    assert (project / "NOTES.md").read_text() == "Ask about the rounding.\n"


def test_a_session_cannot_pass_for_an_option():
    assert restore_command("--to=x; y", 3) == "curt restore --call 3 -- '--to=x; y'"


def test_work_that_was_not_kept_is_an_alert_with_no_command(project, cli):
    work = Workplace(project)
    work.write({"film.mov": "frame" * 5_000_000})
    work.run("rm film.mov")
    shown = cli("audit", "--only", "lost-work").stdout
    assert "Not kept: film.mov: it is too large" in shown and "curt restore" not in shown
