"""The signers against published vectors and independent libraries, on CPython and on MicroPython."""

import hashlib
import hmac
import random
from pathlib import Path

import pytest
from nacl.signing import SigningKey

from s2s_host._sim.runtime import load

HERE = Path(__file__).parent
signer = load("s2s.crypto", checked=True).signer

# RFC 8032, section 7.1: seed, message, public key, signature.
ED25519_VECTORS = [
    (
        "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60",
        "",
        "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a",
        "e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155"
        "5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b",
    ),
    (
        "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb",
        "72",
        "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c",
        "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da"
        "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00",
    ),
    (
        "c5aa8df43f9f837bedb7442f31dcb7b166d38535076f094b85ce3a2e0b4458f7",
        "af82",
        "fc51cd8e6218a1a38da47ed00230f0580816ed13ba3303ac5deb911548908025",
        "6291d657deec24024827e69c3abe01a30ce548a284743a445e3680d7db5ac3ac"
        "18ff9b538d16f290ae67f760984dc6594a7c15e9716ed28dc027beceea1ec40a",
    ),
    (
        "833fe62409237b9d62ec77587520911e9a759cec1d19755b7da901b96dca3d42",
        hashlib.sha512(b"abc").hexdigest(),
        "ec172b93ad5e563bf4932c70e1245034c35467ef2efd4d64ebf819683467e2bf",
        "dc2a4459e7369633a52b1bf277839a00201009a3efbf3ecb69bea2186c26b589"
        "09351fc9ac90b3ecfdfbc7c66431e0303dca179c138ac17ad9bef1177331a704",
    ),
]
# RFC 4231, section 4: key, message, tag. The fifth tag is published cut to 128 bits.
HMAC_VECTORS = [
    (b"\x0b" * 20, b"Hi There", "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7"),
    (
        b"Jefe",
        b"what do ya want for nothing?",
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
    ),
    (b"\xaa" * 20, b"\xdd" * 50, "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe"),
    (bytes(range(1, 26)), b"\xcd" * 50, "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b"),
    (b"\x0c" * 20, b"Test With Truncation", "a3b6167473100ee06e0c796c2955552b"),
    (
        b"\xaa" * 131,
        b"Test Using Larger Than Block-Size Key - Hash Key First",
        "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54",
    ),
    (
        b"\xaa" * 131,
        b"This is a test using a larger than block-size key and a larger than block-size data. "
        b"The key needs to be hashed before being used by the HMAC algorithm.",
        "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2",
    ),
]


def sign_here(algorithm, cases):
    results = []
    for secret, message in cases:
        key = signer(algorithm, secret)
        signature = bytearray(key.size)
        key.sign(message, signature)
        results.append((key.identity.hex(), signature.hex()))
    return results


def sign_on(micropython, algorithm, cases):
    lines = "".join(f"{algorithm},{secret.hex()},{message.hex()}\n" for secret, message in cases)
    output = micropython.run(HERE / "sign_on_board.py", stdin=lines.encode())
    return [tuple(line.split(",")) for line in output.decode().split()]


def libsodium(seed, message):
    key = SigningKey(seed)
    return bytes(key.verify_key).hex(), key.sign(message).signature.hex()


def check_vectors(sign):
    cases = [(bytes.fromhex(seed), bytes.fromhex(message)) for seed, message, *_ in ED25519_VECTORS]
    assert sign("ed25519", cases) == [vector[2:] for vector in ED25519_VECTORS]
    results = sign("hmac-sha256", [vector[:2] for vector in HMAC_VECTORS])
    for (_, tag), (*_, expected) in zip(results, HMAC_VECTORS, strict=True):
        assert tag[: len(expected)] == expected


def test_rfc_vectors_on_cpython():
    check_vectors(sign_here)


def test_rfc_vectors_on_micropython(micropython):
    check_vectors(lambda algorithm, cases: sign_on(micropython, algorithm, cases))


def test_a_thousand_signatures_equal_libsodiums(micropython):
    rng = random.Random(micropython.name)
    # Every length to 299 takes both hashes across each of their padding boundaries.
    lengths = [index % 300 for index in range(997)] + [1023, 1024, 5000]
    cases = [(rng.randbytes(32), rng.randbytes(length)) for length in lengths]
    assert sign_on(micropython, "ed25519", cases) == [libsodium(*case) for case in cases]


def test_ed25519_allocates_nothing(micropython):
    output = micropython.run(HERE / "locked_heap_on_board.py")
    assert output.decode().strip() == libsodium(bytes(range(32)), bytes(128))[1]


def test_hmac_and_its_key_id_around_the_block_size():
    rng = random.Random(1)
    cases = [(rng.randbytes(size), rng.randbytes(size)) for size in (1, 32, 63, 64, 65)]
    assert sign_here("hmac-sha256", cases) == [
        (hmac.digest(key, b"s2s key id", "sha256").hex(), hmac.digest(key, message, "sha256").hex())
        for key, message in cases
    ]


@pytest.mark.parametrize("algorithm", ["ed25519", "hmac-sha256"])
def test_a_signer_is_reusable_and_writes_only_its_signature(algorithm):
    key = signer(algorithm, bytes(32))
    for message in (b"x" * 300, b"long enough", b""):
        frame = bytearray(b"\xee" * 80)
        key.sign(memoryview(message), memoryview(frame)[3:])
        expected = bytes.fromhex(sign_here(algorithm, [(bytes(32), message)])[0][1])
        assert frame == (b"\xee" * 3 + expected).ljust(80, b"\xee")


@pytest.mark.parametrize("length", [40, 400])
def test_changing_the_message_in_a_pause_cannot_reuse_a_nonce(length):
    message, signature = bytearray(length), bytearray(64)

    def pause():
        message[0] += 1

    signer("ed25519", bytes(32)).sign(message, signature, pause)
    assert message[0] > 0
    assert signature.hex() == libsodium(bytes(32), bytes(length))[1]


def test_a_signer_survives_a_pause_that_raises():
    key, signature = signer("ed25519", bytes(32)), bytearray(64)
    with pytest.raises(StopIteration):
        key.sign(b"first", signature, iter(range(10)).__next__)
    assert not any(signature)
    key.sign(b"second", signature)
    assert signature.hex() == libsodium(bytes(32), b"second")[1]


@pytest.mark.parametrize(
    ("algorithm", "secret", "cause"),
    [
        ("rsa", bytes(32), "unknown signing algorithm"),
        ("ed25519", bytes(31), "32 bytes"),
        ("ed25519", bytes(64), "32 bytes"),
        ("hmac-sha256", b"", "empty"),
    ],
)
def test_an_unusable_key_is_refused(algorithm, secret, cause):
    with pytest.raises(ValueError, match=cause):
        signer(algorithm, secret)


@pytest.mark.parametrize("algorithm", ["ed25519", "hmac-sha256"])
def test_a_short_output_is_refused(algorithm):
    key = signer(algorithm, bytes(32))
    with pytest.raises(ValueError, match=f"needs {key.size} bytes"):
        key.sign(b"", bytearray(key.size - 1))
