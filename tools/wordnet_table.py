"""Write the WordNet table that ships in the package, from the folder of WordNet's data files."""

import json
import lzma
import sys
from pathlib import Path

from unswap.lexicon.wordnet import TABLE
from unswap.lexicon.wordnet_source import Database

TABLE.write_bytes(lzma.compress(json.dumps(Database(Path(sys.argv[1])).table(), separators=(",", ":")).encode()))
