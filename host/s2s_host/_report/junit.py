"""An audit as JUnit XML, which CI servers show as tests: one for each recording."""

from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from s2s_host._audit.pipeline import Results
from s2s_host._core.recording import State, at_most
from s2s_host._core.words import spelled_out


def write_junit(results: Results[Any], fail_on: State, file: BinaryIO) -> None:
    """A recording in the state `fail_on` or a graver one is a failure, and an unused file is skipped."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="s2s-host check")

    def case(name: str, subject: str | None = None) -> Element:
        return SubElement(
            suite, "testcase", name=spelled_out(name), classname=spelled_out(subject or "recordings")
        )

    for summary in (one.summary for one in results.recordings):
        element = case(summary.name, summary.metadata.get("subject"))
        lines = [f"{summary.state}, {summary.usable_s / 60:.2f} of {summary.seconds / 60:.2f} min usable"]
        lines += [f"{one.code}: {one.message}. {one.advice}" for one in summary.findings]
        if at_most(summary.state, fail_on):
            gravest = summary.findings[0]
            details = SubElement(element, "failure", type=gravest.code, message=spelled_out(gravest.message))
        else:
            details = SubElement(element, "system-out")
        details.text = "\n".join(map(spelled_out, lines))
    for failure in results.unreadable:
        SubElement(case(failure.name), "error", type="unreadable", message=spelled_out(failure.message))
    for unused in results.unused:
        SubElement(case(unused.name), "skipped", message=spelled_out(unused.reason))
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    indent(root)
    ElementTree(root).write(file, "utf-8", xml_declaration=True)
