about: A relay may repeat a refund, but the other side knows its key, so each seal is compensated exactly once.
design: {compensation: outbox-keyed}
