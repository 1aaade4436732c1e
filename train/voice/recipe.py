"""Makes a voice from recordings with transcripts. The same arguments resume it."""

import argparse
import sys
from pathlib import Path

from torch import Tensor

from ..arguments import add_minutes, model_name
from ..export import restore
from ..fitting import fit, use_device
from ..layers import Stage
from ..pulse1 import Codec
from .classifier import new_classifier, phoneme_loss
from .corpus import Corpus
from .examples import Example, load_examples, save_examples
from .learning import VoiceTrainer, new_voice
from .letters import Spellings, held_out_errors, new_letters
from .lexicon import FESTIVAL, Lexicon, read_lexicon
from .network import Voice
from .planes import audible
from .recordings import Aligner, prepare, transcribed
from .storing import export_voice, restore_voice

ROOT = Path(__file__).parents[2]
BUILTIN = ROOT / "models/builtin"
FEWEST_RECORDINGS = 10
BATCH_HOPS, BATCH_WORDS = 2400, 160

Recordings = list[tuple[Path, str]]


def _recordings(text: str) -> Recordings:
    if not (found := transcribed(Path(text))):
        raise argparse.ArgumentTypeError(f"no audio file under {text} has a transcript")
    return found


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/train --voice", description=__doc__)
    parser.add_argument("output", type=Path, help="the folder to write, for voice.model")
    parser.add_argument(
        "recordings", type=_recordings, help="a folder of one talker: NAME.txt beside each NAME.wav"
    )
    parser.add_argument("--name", type=model_name, default="custom", help="that clients see")
    parser.add_argument(
        "--anew", action="store_true", help="start from nothing, and not from the built-in voice"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--speechd", type=Path, default=ROOT / "build/speechd", help="the encoder")
    add_minutes(parser, voice=20)
    return parser


def _examples(arguments: argparse.Namespace, lexicon: Lexicon, path: Path) -> list[Example]:
    if not path.exists():
        examples = list(prepare(arguments.recordings, Aligner(lexicon), arguments.speechd))
        if len(examples) < FEWEST_RECORDINGS:
            raise SystemExit(
                f"only {len(examples)} recordings can be used; {FEWEST_RECORDINGS} are needed"
            )
        save_examples(examples, path)
    examples = load_examples(path)
    print(f"using {len(examples)} of {len(arguments.recordings)} recordings", file=sys.stderr)
    return examples


def _train_letters(letters: Stage, lexicon: Lexicon, minutes: float, work: Path) -> None:
    spellings = Spellings(lexicon)
    fit(letters, lambda _: spellings.loss(letters, BATCH_WORDS), minutes, 5e-3, work / "letters.pt")
    print(f"letters: {held_out_errors(letters, lexicon):.1%} of held-out phonemes are wrong")


def _trained_classifier(corpus: Corpus, minutes: float, work: Path) -> Stage:
    classifier = new_classifier()

    def loss(_: float) -> Tensor:
        batch = corpus.draw(BATCH_HOPS)
        return phoneme_loss(classifier, audible(batch.planes), batch)

    fit(classifier, loss, minutes, 3e-3, work / "ear.pt")
    return classifier.requires_grad_(False)


def _train_voice(
    voice: Voice, codec: Codec, corpus: Corpus, rate: float, minutes: float, work: Path
) -> None:
    trainer, classifier = VoiceTrainer(voice), _trained_classifier(corpus, 0.08 * minutes, work)
    fit(
        trainer,
        lambda _: trainer.loss(codec, classifier, corpus.draw(BATCH_HOPS)),
        minutes,
        rate,
        work / "voice.pt",
    )


def make_voice(words: list[str]) -> None:
    arguments = _parser().parse_args(words)
    if not FESTIVAL.exists():
        raise SystemExit(f"no lexicon at {FESTIVAL}; install Debian's festlex-cmu")
    use_device("cpu", arguments.threads)
    work, (minutes,) = arguments.output / "work", arguments.minutes
    work.mkdir(parents=True, exist_ok=True)
    lexicon = read_lexicon()
    examples = _examples(arguments, lexicon, work / "utterances.pt")
    codec, voice, letters = Codec().requires_grad_(False), Voice(), new_letters()
    restore(codec, BUILTIN)
    if arguments.anew:
        new_voice(codec, voice)
        _train_letters(letters, lexicon, 0.2 * minutes, work)
    else:
        restore_voice(voice, letters, BUILTIN)
    rate = 1.5e-3 if arguments.anew else 7e-4
    _train_voice(voice, codec, Corpus(examples, codec), rate, minutes, work)
    export_voice(voice, letters, lexicon, arguments.name, BUILTIN, arguments.output)
