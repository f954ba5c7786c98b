"""What the tests, the fuzzer and the demo share: file writers, servers and the differential method."""
