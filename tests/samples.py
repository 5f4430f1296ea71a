"""Documents, made by the libraries that people make them with."""

import docx
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas


def write_pdf(path, pages, password=None):
    """Each page is a list of lines, or None for a scanned one."""
    canvas = Canvas(str(path), encrypt=password)
    for lines in pages:
        if lines is None:
            canvas.drawImage(ImageReader(Image.new("L", (20, 20))), 0, 0)
        for number, line in enumerate(lines or ()):
            canvas.drawString(72, 750 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return path


def write_docx(path):
    document = docx.Document()
    document.add_heading("Dams")
    paragraph = document.add_paragraph("Built by ")
    for change, tag, text in (("del", "delText", "Bo"), ("ins", "t", "Ada")):
        run = f"<w:r><w:{tag}>{text}</w:{tag}></w:r>"
        xml = f"<w:{change} {docx.oxml.ns.nsdecls('w')}>{run}</w:{change}>"
        paragraph._p.append(docx.oxml.parse_xml(xml))
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "Height", "40 m"
    document.add_paragraph("The end.")
    document.save(path)
    return path
