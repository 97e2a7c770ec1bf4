import { expect, it } from "vitest";
import { parseRate, parseSize } from "../../../libs/config/size.ts";

it.each([
  ["0B", 0],
  ["2kB", 2_000],
  ["2KiB", 2_048],
  ["64 MiB", 2 ** 26],
  ["1.5GB", 1.5e9],
  ["1TiB", 2 ** 40],
])("reads the size %s", (text, bytes) => {
  expect(parseSize(text)).toBe(bytes);
});

it.each(["", "5", "5M", "5Mb", "5mB", "5iB", "-5MB", "1e3B", "1,5GB", "99999TB"])("takes %j for no size", (text) => {
  expect(parseSize(text)).toBeUndefined();
});

it.each([
  ["off", null],
  ["100kB/s", 100_000],
  ["1GiB/s", 2 ** 30],
  ["99kB/s", undefined],
  ["50MB", undefined],
  ["50Mb/s", undefined],
])("reads the rate %s as %s", (text, rate) => {
  expect(parseRate(text)).toBe(rate);
});
