"""`python -m benchmarks [SUITE ...]` prints Markdown tables. Without a name it runs every suite."""

import sys

from benchmarks import (
    classifier,
    command_line,
    corners,
    decisions,
    drop_ins,
    encoder,
    few_labels,
    footprint,
    growth,
    mail,
    reasons,
    scale,
    spelling,
    tables,
    updates,
)
from benchmarks.datasets import DATA

SUITES = {
    suite.__name__: suite
    for suite in [
        drop_ins.pipeline,
        drop_ins.vectorizers,
        drop_ins.pruned_pairs,
        drop_ins.transform_stages,
        drop_ins.models,
        drop_ins.small,
        classifier.accuracy,
        tables.table_accuracy,
        tables.table_speed,
        classifier.few_rows,
        encoder.encoder,
        encoder.encoder_speed,
        decisions.several_labels,
        decisions.limits,
        few_labels.sixty_labels,
        few_labels.thousand_labels,
        few_labels.unlabelled_tables,
        few_labels.least_sure,
        few_labels.unlabelled_speed,
        updates.updates,
        updates.reported,
        updates.changed_copies,
        updates.random_labels,
        reasons.explanations,
        reasons.audits,
        classifier.speed,
        classifier.size,
        command_line.commands,
        spelling.spelling,
        spelling.repositories,
        mail.mail,
        mail.mail_speed,
        scale.streaming,
        scale.five_gigabytes,
        corners.text_corners,
        corners.table_corners,
        corners.classifier_corners,
        corners.file_corners,
        corners.spelling_corners,
        growth.growth,
        growth.scanner,
        footprint.memory,
        footprint.compiling,
    ]
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SUITES):
        sys.exit(f"No suite is called {', '.join(unknown)}. The suites: {', '.join(SUITES)}.")
    if not DATA.is_dir():
        sys.exit(f"There is no folder {DATA}. Set SWEETBAY_DATA to the data folder that docs/performance.md describes.")
    for name in sys.argv[1:] or SUITES:  # A child's peak memory starts at its parent's, so each suite has a process.
        footprint.in_new_process(SUITES[name])
