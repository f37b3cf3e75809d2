"""Putting a design into a study's folder, without ever changing what a participant has answered to."""

from polarcore.errors import InputError
from polarcore.study.database import create_database, transaction
from polarcore.study.folder import StudyFolder
from polarcore.study.key import Key
from polarcore.study.paper_forms import write_forms
from polarcore.study.plan import participant_name


def publish(folder: StudyFolder, key: Key) -> None:
    """Write the key, plan and forms. The server may be running, so answers are looked for under the write lock."""
    names = [participant_name(index) for index in range(key.spec.participants)]
    create_database(folder.database)
    with transaction(folder.database, write=True) as records:
        texts = {"design": key.design} | key.spec.texts()
        if records.texts().get("design") != key.design or len(names) < len(records.participants()):
            if records.has_answers():
                raise InputError(folder.root, "an answer arrived meanwhile, so the study is kept as it was")
            records.reset(texts, names)
        elif records.texts() != texts and not records.has_answers():
            records.reset(texts, names)
        for index, name in enumerate(names):
            records.enrol(name, key.trials(index))
        key.write(folder)
        trials = records.all_trials()
    write_forms(folder, trials)
