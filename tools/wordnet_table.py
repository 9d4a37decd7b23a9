"""Write the WordNet table that ships in the package, from the folder of WordNet's data files."""

import json
import lzma
import sys
from pathlib import Path

from unswap.language.build.wordnet_source import Database
from unswap.language.english.wordnet import TABLE

TABLE.write_bytes(lzma.compress(json.dumps(Database(Path(sys.argv[1])).table(), separators=(",", ":")).encode()))
