"""Seeded texts that exercise a tokenizer: many scripts, emoji, marks, code, white space and special tokens."""

import random

SENTENCES = [
    "The quick brown fox doesn't jump, and I'm sure they've SEEN what we'll do; it'S John's, he'd say you're right.",
    "Tokenisation splits unbelievably long, hyphen-joined words (like antidisestablishmentarianism) into pieces!",
    "Où est l'hôtel ? Ça coûte très cher, naïve Straße GRÜẞE ¿qué? İstanbul ılık Łódź Ångström ǅemal ſtill",
    "Tiếng Việt có nhiều dấu, được viết bằng chữ Quốc ngữ.",
    "Съешь же ещё этих мягких булок. Їжак і ґава. ΟΔΥΣΣΕΥΣ ἦλθε στὴν Ἰθάκη· Բարեւ გამარჯობა",
    "今天天气很好，我们去公园散步吧。 東京タワーへ行きました。 ﾊﾝｶｸｶﾞﾅ 𠮷野家 豈 안녕하세요 세계 한",
    "مَرْحَبًا بالعالم، ١٢٣ ﷺ שָׁלוֹם עולם سلام می‌خواهم",
    "नमस्ते दुनिया क्षत्रिय क़ ১২৩ বাংলা தமிழ் ਪੰਜਾਬੀ สวัสดีครับ น้ำ ភាសាខ្មែរ မြန်မာ བོད་ሰላም",
    "😀 🎉🎉 👍🏽 👨‍👩‍👧‍👦 🇯🇵🇫🇷 ❤️ 1️⃣ 🫠 🏳️‍🌈 ☃ ©™ 𝕳𝖊𝖑𝖑𝖔 ﬁﬂ ①⑫ ½ x² Ⅷ ㎏ ＡＢＣ１２３ … — “quoted” ∑∞≠ €£¥",
    "0 7 42 123 1234 1234567 3.14159 -1e-9 1,000,000 2024-02-29 12:34:56 0xDEADBEEF 50% $9.99 #1",
    'func main() { fmt.Println("hi\\n"); x := a[i]++ // TODO } def __init__(self, **kw): return {"k": [None]}',
    "<div class='a'>&amp;</div> https://example.com/a/b?q=1&r=%20#top me@example.org C:\\dir\\f.txt ## ### `x` ->",
]
SPECIAL = (
    "<s> </s> <unk> <pad> <mask> [CLS] [SEP] [MASK] [UNK] [PAD] [cls] <|endoftext|> <|im_start|> <|im_end|> <|im_ "
    "<|begin_of_text|> <|end|> <|user|> <bos> <start_of_turn> <think> <|0.00|> <|en|> <extra_id_1> <0x41> ▁ ▁▁ Ġ word"
)
BLANKS = [" "] * 24 + [""] * 8 + ["  ", "   ", " " * 9, "\n", "\n\n", "\r\n", "\t", " \n ", "\n    ", "\t\t\r"]
INVISIBLE = "\0\x01\x0b\x0c\x1c\x1f\x7f\x85\xa0\xad\u1680\u180e\u2003\u200b\u200d\u2028\u202e\u3000\ufeff\ufffd\ue000"
WORDS = [sentence.split(" ") for sentence in SENTENCES]


def fragment(rng: random.Random) -> str:
    kind = rng.random()
    words = rng.choice(WORDS)
    if kind < 0.70:
        start = rng.randrange(len(words))
        return " ".join(words[start : start + rng.randint(1, 4)])
    if kind < 0.75:
        return rng.choice([str.upper, str.lower, str.title])(rng.choice(words))
    if kind < 0.78:
        return rng.choice(rng.choice(words)) * rng.choice([2, 3, 7, 40, 101])
    if kind < 0.87:
        return rng.choice(SPECIAL.split())
    if kind < 0.92:
        return rng.choice(INVISIBLE)
    if kind < 0.95:
        marks = rng.choices(range(0x300, 0x370), k=rng.choices([1, 2, 3, 35], [20, 10, 5, 1])[0])
        return rng.choice("aeoAnαи ") + "".join(map(chr, marks))
    start, end = rng.choice([(0x80, 0x3400), (0xA000, 0xD800), (0xF900, 0x20000), (0x20000, 0x110000)])
    return chr(rng.randrange(start, end))


def texts(count: int) -> list[str]:
    """Returns count different texts, the empty one among them."""
    rng = random.Random(7)
    found = dict.fromkeys(["", *BLANKS, *SENTENCES, *SPECIAL.split()])
    while len(found) < count:
        parts = [rng.choice(BLANKS) + fragment(rng) for _ in range(rng.randint(1, 6))]
        text = "".join(parts) + rng.choice(["", "", rng.choice(BLANKS)])
        found[text.removeprefix(" ") if rng.random() < 0.8 else text] = None
    return list(found)
