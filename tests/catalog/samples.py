"""Small files of the formats that people add."""

import io
import zipfile

from PIL import ExifTags, Image
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

FRENCH = "La fuite de la rue Haute est réparée. La conduite était fendue, et la fuite coulait depuis des jours."
ENGLISH = "The valve on the main was shut, and the crew found that the valve had a crack."


def pdf(text, password=None):
    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    page, content = writer.add_blank_page(600, 200), ContentStream(None, None)
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = names(Font=names(F1=font))
    content.set_data(f"BT /F1 10 Tf 10 100 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    return _written(writer.write)


def zipped(members):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return _written(write)


def docx(text, prologue=""):
    runs = (
        f"<w:r><w:t>{text[:6]}</w:t></w:r><w:del><w:delText>struck</w:delText></w:del><w:r><w:t>{text[6:]}</w:t></w:r>"
    )
    return zipped({"word/document.xml": f"{prologue}<w:document><w:body><w:p>{runs}</w:p></w:body></w:document>"})


def odt(text):
    body = f"<office:document-content><text:p>{text}</text:p></office:document-content>"
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": body})


def photo():
    """It was taken on its side, west of Greenwich."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2024:01:20 08:30:00"}
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (47.0, 12.0, 0.0), 3: "W", 4: (1.0, 33.0, 0.0)}
    return _written(lambda file: Image.new("RGB", (800, 400), "blue").save(file, "JPEG", exif=exif))


def _written(write):
    write(file := io.BytesIO())
    return file.getvalue()
