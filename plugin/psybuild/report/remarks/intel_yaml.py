"""Reading the `<stem>.opt.yaml` of ifx 2024. Its layout is LLVM's, but its vectoriser is Intel's own.

No sample is published, so no name of a pass is relied on: a remark counts only if its sentence is a known one.
"""

from dataclasses import replace

import yaml

from psybuild.records.origins import Place
from psybuild.report.remarks import intel, llvm
from psybuild.report.remarks.remark import Condensed, UnreadableRecord
from psybuild.report.remarks.vendors import Reading

_OF_NO_USE = ("asm-printer", "prologepilog", "regalloc", "size-info", "licm", "gvn", "stack-frame-layout")


def condense(data: bytes) -> Condensed:
    """Read an ifx YAML record. Remarks from LLVM's own passes are read as they are for flang."""
    usual = llvm.condense(data)
    remarks = [
        replace(each, routine=intel.routine_name(each.routine), subject=intel.routine_name(each.subject))
        for each in usual.remarks
    ]
    reading = Reading("intel", remarks, set(usual.files))
    try:
        for document in llvm.documents(
            data, lambda head: not llvm.is_wanted(head) and head.split()[0] not in _OF_NO_USE
        ):
            where = document.get("DebugLoc")
            values = (each.items() for each in document.get("Args", ()))
            sentence = "".join(value for items in values for key, value in items if key != "DebugLoc").strip()
            place = where and Place(str(where["File"]), int(where["Line"]))
            if remark := place and intel.verdict(sentence, place, intel.routine_name(document["Function"])):
                if not remark.epilogue:
                    reading.remarks.append(remark)
            else:
                reading.unread.append(f"{document['Pass']}: {sentence or document['Name']}")
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError):
        raise UnreadableRecord("is damaged") from None
    return reading.condensed()
