"""Tell what a sender typed from what WhatsApp wrote in their name."""

import polars as pl

from earlyrisk.readers.exports.whatsapp.lines import MARKS

ATTACHMENTS = "media and files without words"

_EDITED = (
    "\\s*(?:<(?:This message was edited|Se editó este mensaje|此消息已编辑|此訊息已編輯)[.。]?>"
    "|\u200e<[^<>:：\n]+>)\\s*$"
)
_DELETED = (
    "^(?:This message was deleted(?: by admin.*)?|You deleted this message"
    "|Se eliminó este mensaje|Eliminaste este mensaje|Este mensaje fue eliminado"
    "|(?:这条|此)消息已删除|[你您]已?删除了?(?:这条|此)消息|此訊息已刪除|[你您]已刪除此訊息)[.。]?$"
)
_FORWARDED = r"^\[(?:Forwarded|Reenviado)(?: many times| muchas veces)?\]"
_NOTICE = (
    "^(?:(?:Messages (?:and calls|to this)|Los mensajes y las llamadas|消息和通话|訊息[和與及]通話)"
    ".{0,40}(?:end-to-end encrypt|cifrados de extremo a extremo|端到端加密|端對端加密).*"
    "|Missed (?:group )?(?:voice|video) call|(?:Llamada|Videollamada)(?: de voz)? perdida"
    "|Waiting for this message|Esperando este mensaje"
    "|(?s:(?:POLL|ENCUESTA):\n.*\n(?:OPTION|OPCIÓN):.*))$"
)
_LOCATION = (
    r"(?m:(?:^|[:：]\s*)https?://(?:maps\.google\.com/(?:maps)?\?q=|foursquare\.com/v/)\S+$)"
    "|^(?i:live location shared|ubicación en tiempo real compartida)$"
)
_CONTACT = (
    r"(?i)^(?:contact card omitted|tarjeta de contacto omitida)$|(?m:^BEGIN:VCARD)"
    r"|^.*\.vcf \([^()\n]+\)(?:\n|$)|<[^<>\n]+\.vcf>$"
)
_LEFT_OUT = (
    "(?i:(?:image|video|video note|audio|sticker|gif|document) omitted"
    "|(?:imagen|v[ií]deo|audio|sticker|gif|documento) omitid[oa])"
    "|(?:圖片|影片|音訊|貼圖|文件|GIF ?)已略去"
    "|(?:图片|图像|照片|视频|音频|贴图|文档|GIF ?)已(?:省略|忽略)"
)
#: In any language, Android brackets a phrase. A lone word, as in "<sigh>", is someone's own.
_BRACKETED = r"^<(?:\p{Lu}[^<>\n]* [^<>\n]+|\p{Lo}[^<>\n]{3,})>(?:\n|$)"
#: A caption may follow words that are known, as the file's name follows a document's.
_BRACKETED += f"|^<(?:{_LEFT_OUT})>"
_BEFORE_A_NAME = "(?i)^<(?:document omitted|documento omitido)>"
_FILE = r"[^<>\n]+\.[0-9A-Za-z]{1,5}"
_IPHONE_FILE = rf"<[\p{{L}} ]+[:：] ?({_FILE})>$"
_ANDROID_FILE = rf"^({_FILE}) \(([^()\n]+)\)(?:\n|$)"
_ATTACHED = ["file attached", "archivo adjunto", "文件附件", "附件檔案"]
_PICTURE = r"(?i)\.(?:jpe?g|png|webp|hei[cf])$"
#: Beside any other file stands its name, and no caption.
_CAPTIONED = rf"{_PICTURE}|\.(?:gif|mp4|mov|3gp)$"
_DOCUMENT = r"(?i)(?:document omitted|documento omitido|文件已略去|文档已(?:省略|忽略))$"
#: A header, or a line copied from a chat on the screen, as `[15/3 21:05] Ana: hi`.
_DAY, _TIME = r"[0-9]{1,4}[/.-][0-9]{1,2}(?:[/.-][0-9]{1,4})?", r"[0-9]{1,2}[:.][0-9]{2}"
_PASTED = (
    rf"^(?:\[(?:{_DAY}[^\]\n]{{1,8}}{_TIME}[^\]\n]{{0,12}}|{_TIME}[^\]\n]{{1,12}}{_DAY})\]"
    rf"|{_DAY}[/.-][0-9]{{1,4}}[^\n]{{1,8}}{_TIME}[^\n]{{0,12}} [-–]) [^\n]+?: [^\n]*"
)


def read_bodies(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the sender's own `text`, and the `reason` to leave a message out, if there is one.

    Also the name of its `attachment`, the same as `picture` if it is one, and the flags
    `has_media` and `has_paste`.
    """
    body, text = pl.col("body"), pl.col("text")
    rows = rows.with_columns(body.str.replace(_EDITED, "").str.strip_chars_end())
    # An iPhone puts U+200E before what it writes itself, which may follow a caption.
    is_marked = pl.col("is_iphone") & body.str.starts_with("\u200e")
    omitted = f"(?:^|\u200e)(?:{_LEFT_OUT})$"
    rows = rows.with_columns(
        text=body.str.replace_all(MARKS, "").str.strip_chars(),
        caption=body.str.replace(omitted, "").str.replace_all(MARKS, "").str.strip_chars(),
    )
    rows = _with_attachments(rows)
    attachment = pl.col("attachment")
    is_document = (
        ~attachment.str.contains(_CAPTIONED)
        | (body.str.contains(omitted) & text.str.contains(_DOCUMENT))
        | text.str.contains(_BEFORE_A_NAME)
    )
    has_media = pl.col("caption") != text
    reasons = {
        "system lines": pl.col("author").is_null() | text.str.contains(_NOTICE),
        "forwards": text.str.contains(_FORWARDED),
        "deleted messages": text.str.contains(_DELETED),
        "locations": text.str.contains(_LOCATION),
        "contact cards": text.str.contains(_CONTACT),
        # Android writes "null" for what it does not export, such as a picture to view once.
        ATTACHMENTS: is_document | (~pl.col("is_iphone") & (text == "null")),
    }
    found = [pl.when(applies).then(pl.lit(reason)) for reason, applies in reasons.items()]
    is_picture = attachment.str.contains(_PICTURE) & ~attachment.str.contains("^STK-|-STICKER-")
    # Lines between two pasted headers are pasted too.
    own = pl.col("caption").str.replace(f"(?m){_PASTED}(?:(?s:.*){_PASTED})?\n?", "")
    return rows.with_columns(
        reason=pl.coalesce(*found, pl.when(is_marked & ~has_media).then(pl.lit("system lines"))),
        picture=pl.when(is_picture).then(attachment),
        has_media=has_media,
        own=own,
    ).with_columns(
        text=pl.col("own").str.strip_chars(), has_paste=pl.col("own") != pl.col("caption")
    )


def _with_attachments(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `attachment`, and take from `caption` the words that stand for media."""
    caption = pl.col("caption")
    file, words = (rows["caption"].str.extract(_ANDROID_FILE, group) for group in (1, 2))
    # The files that WhatsApp named itself show how this language says "file attached".
    spellings = [*_ATTACHED, *words.filter(file.str.contains(r"^[A-Z]{3}-\d{8}-WA\d+")).unique()]
    on_android = pl.when(words.is_in(spellings)).then(file)
    on_iphone = caption.str.extract(_IPHONE_FILE)
    return rows.with_columns(
        attachment=pl.coalesce(on_android, on_iphone),
        caption=pl.when(on_android.is_not_null())
        .then(caption.str.replace(_ANDROID_FILE, ""))
        .otherwise(caption.str.replace(_IPHONE_FILE, "").str.replace(_BRACKETED, "")),
    )
