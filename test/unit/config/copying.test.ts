import { expect, it } from "vitest";
import { sampleConfig } from "./samples.ts";

it.each([
  [
    { bandwidth: "50MB/s", copierBandwidth: "off" },
    { bandwidth: 50e6, copierBandwidth: null },
  ],
  [{ copierBandwidth: "1MiB/s" }, { bandwidth: null, copierBandwidth: 2 ** 20 }],
  [{ pieceSize: "5MiB" }, { pieceBytes: 5 * 2 ** 20 }],
  [{ pieceSize: "4GiB" }, { pieceBytes: 2 ** 32 }],
  [{ verifyChecksums: false }, { verifyChecksums: false }],
])("reads %j", (top, expected) => {
  expect(sampleConfig(top)).toMatchObject(expected);
});

it.each([
  [{ bandwidth: 50 }, /bandwidth is "50", which is not a bandwidth.*as in 50MB\/s/],
  [{ copierBandwidth: "1kB/s" }, /copierBandwidth is "1kB\/s".*from 100kB\/s up/],
  [{ pieceSize: "5MB" }, /pieceSize is "5MB".*from 5MiB to 4GiB.*as in 128MiB/],
  [{ pieceSize: "4097MiB" }, /pieceSize .*from 5MiB to 4GiB/],
  [{ pieceSize: "large" }, /pieceSize .*a number and a unit/],
  [{ verifyChecksums: "maybe" }, /verifyChecksums .*true or false/],
])("names the key and the remedy for %j", (top, message) => {
  expect(() => sampleConfig(top)).toThrow(message);
});
